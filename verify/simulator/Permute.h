// Instructions that pick four bytes out of two words.

#ifndef HEDDLE_VERIFY_SIMULATOR_PERMUTE_H
#define HEDDLE_VERIFY_SIMULATOR_PERMUTE_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator {

/// PTX ISA: prmt.b32 with no mode. The operands are the low word, the high word
/// and the selector.
void permuteByNibbles(Thread &thread);

/// AMD: V_PERM_B32. The operands are the high word, the low word and the
/// selector.
void permuteByBytes(Thread &thread);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_PERMUTE_H
