// Instructions that pick bytes and bits out of words.

#ifndef HEDDLE_VERIFY_SIMULATOR_PERMUTE_H
#define HEDDLE_VERIFY_SIMULATOR_PERMUTE_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator {

/// PTX ISA: prmt.b32 with no mode. The operands are the low word, the high word
/// and the selector.
void permuteByNibbles(Thread &thread);

/// PTX ISA: lop3.b32, with that truth table.
Model modelLogic(uint8_t table);

/// AMD: V_PERM_B32. The operands are the high word, the low word and the
/// selector.
void permuteByBytes(Thread &thread);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_PERMUTE_H
