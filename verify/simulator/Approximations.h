// Instructions that approximate a function of one f32.
//
// A GPU's are off by an ulp or two, in ways that no vendor specifies. These
// give the nearest value.

#ifndef HEDDLE_VERIFY_SIMULATOR_APPROXIMATIONS_H
#define HEDDLE_VERIFY_SIMULATOR_APPROXIMATIONS_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator {

/// PTX ISA: ex2, rcp and rsqrt with .approx.ftz.f32. AMD: V_EXP_F32, V_RCP_F32
/// and V_RSQ_F32. A subnormal operand or result becomes a zero of its sign.
void approximateExp2(Thread &thread);
void approximateReciprocal(Thread &thread);
void approximateRsqrt(Thread &thread);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_APPROXIMATIONS_H
