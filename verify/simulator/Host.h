// What code that is compiled for this CPU needs: a kernel in the simulator, or
// a payload in the reference.

#ifndef HEDDLE_VERIFY_SIMULATOR_HOST_H
#define HEDDLE_VERIFY_SIMULATOR_HOST_H

#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/ExecutionEngine/Orc/Mangling.h"

namespace heddle::simulator {

/// Also initializes LLVM's code generator for it.
llvm::Expected<llvm::orc::JITTargetMachineBuilder>
detectHost(llvm::CodeGenOptLevel level);

/// The functions that LLVM calls to round to f16 and bf16, which older versions
/// of libgcc lack.
llvm::orc::SymbolMap getRoundingFunctions(llvm::orc::MangleAndInterner mangle);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_HOST_H
