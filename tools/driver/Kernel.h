// From a compilation to something that runs: a bundle, or the simulator.

#ifndef HEDDLE_TOOLS_DRIVER_KERNEL_H
#define HEDDLE_TOOLS_DRIVER_KERNEL_H

#include "gpu/Compiler.h"
#include "tools/driver/Compilation.h"
#include "verify/reference/Reference.h"
#include "verify/simulator/Simulator.h"

namespace heddle::driver {

/// The one that was asked for, else that of the GPU present.
const Target &chooseTarget(const Target *requested);
/// The same, where `findTarget` looks for the GPU.
const Target &
chooseTarget(const Target *requested,
             llvm::function_ref<std::optional<std::string>()> findTarget);

/// The function's ABI, with no kernels yet.
runtime::Manifest describe(Compilation &compilation, const Target &target);

/// Lowers the scheduled payload in place, and returns a bundle with no code.
runtime::Bundle lowerUnchecked(Compilation &compilation, const Target &target,
                               runtime::Manifest manifest);
/// The same, and simulates the kernels if nothing else vouches for them.
runtime::Bundle lower(Compilation &compilation, const Target &target,
                      runtime::Manifest manifest);

/// Describes, schedules and lowers, for the request's target.
runtime::Bundle scheduleAndLower(Compilation &compilation);

/// These two take the payload once it is lowered.
GeneratedCode generate(Compilation &compilation, CodeLevel level);
std::unique_ptr<simulator::Simulator>
simulate(Compilation &compilation, runtime::Bundle bundle,
         const runtime::Arguments &arguments);

/// `--multiprocessors`, which `simulate` reads.
runtime::Option getMultiprocessorsOption();
std::optional<int64_t> getMultiprocessors(const runtime::Arguments &arguments);

/// Once the payload is lowered, it allows for what the kernels' instructions
/// lose.
std::unique_ptr<reference::Reference> createReference(Compilation &compilation);

/// Adds sampled reference outputs, at the sizes that `--shape` gives.
void addChecks(Compilation &compilation, runtime::Manifest &manifest,
               const runtime::Arguments &arguments);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_KERNEL_H
