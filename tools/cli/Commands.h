// What the commands of `heddle` and `heddle-run` share. Each function that
// takes `Arguments` has a companion that declares the options it reads:
//
//     Command run = {.name = "run", .options = getRunOptions(), ...};
//     run.run = [](const Arguments &arguments) {
//       Bundle bundle = readBundle(arguments.operands[0]);
//       auto device = openDevice(std::nullopt, bundle.manifest.target);
//       DeviceExecutor executor(device, std::move(bundle));
//       return runFunction(executor, arguments, std::cout);
//     };
//
// `--device` is for each tool to declare, as only `heddle` has a simulator.

#ifndef HEDDLE_TOOLS_CLI_COMMANDS_H
#define HEDDLE_TOOLS_CLI_COMMANDS_H

#include "runtime/launch/DeviceExecutor.h"
#include "runtime/launch/Platform.h"
#include "tools/cli/CommandLine.h"

namespace heddle::runtime {

/// `--shape`.
Option getShapeOption();

/// The dynamic sizes that `--shape` gives, by name (`M=200,K=64`) or as the
/// shape of each input that has dynamic sizes, in turn (`200x64`). Those in
/// `known` need no value. Throws if any other is left without one.
Bindings getSizes(const Manifest &manifest, const Arguments &arguments,
                  Bindings known = {});

/// `--input`, `--output`, `--seed` and `--shape`.
std::vector<Option> getRunOptions();

/// `--input` and `--seed`.
Option getInputOption();
Option getSeedOption();

/// The first inputs, from `--input`, and the sizes that they and `--shape`
/// give.
struct GivenInputs {
  GivenInputs(const Manifest &manifest, const Arguments &arguments);

  std::vector<Array> arrays;
  Bindings sizes;
};

/// Finds how the inputs that are left out must be drawn to suit a function.
using Fitter = std::function<std::vector<Adjustment>(const GivenInputs &)>;

/// The `--input` files, then seeded random arrays for the inputs left out.
/// Integers are in the ranges that `fit` finds, or else a check of the bundle.
std::vector<Array> getInputs(const Manifest &manifest,
                             const Arguments &arguments,
                             const Fitter &fit = {});

/// Runs on `getInputs`, writes the `--output` files, and prints a line about
/// each output. Returns the exit status.
int runFunction(Executor &executor, const Arguments &arguments,
                std::ostream &out, const Fitter &fit = {});

/// `--json`, `--seed` and `--shape`.
std::vector<Option> getBenchOptions();

struct LabeledBundle {
  /// What the report calls it, such as the path that the user gave.
  std::string label;
  Bundle bundle;
};

/// Verifies and times each bundle, prints the report on `out` and each failure
/// on `errors`, and returns the exit status.
int benchBundles(const std::shared_ptr<Device> &device,
                 std::span<const LabeledBundle> bundles,
                 const Arguments &arguments, std::ostream &out,
                 std::ostream &errors);

/// All of `heddle-run`, which prints on these streams.
Program getBundleRunner(std::ostream &out, std::ostream &errors);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_CLI_COMMANDS_H
