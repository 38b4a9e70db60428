// Settles the choices that a script leaves open.
//
//     %stages = transform.tune.knob<"stages"> options = [4, 3] -> !param
//
// is 4, unless the user sets `stages=3`. A `transform.tune.alternatives` is a
// knob whose options are the numbers of its regions.

#ifndef HEDDLE_INTERPRETER_KNOBS_H
#define HEDDLE_INTERPRETER_KNOBS_H

#include "interpreter/Interpreter.h"

#include <map>
#include <set>

namespace heddle::interpreter {

/// Values by name, as a user writes them: `4`, `true`, `tma`.
using KnobSettings = std::map<std::string, std::string>;

/// The options of each knob, by name and spelled as settings are.
using KnobOptions = std::map<std::string, std::vector<std::string>>;

/// The knobs for which the script selects nothing. Knobs of one name have the
/// options that they all share.
KnobOptions listOpenKnobs(mlir::ModuleOp script);

/// Those of the settings that name a knob of the script.
KnobSettings filterSettings(mlir::ModuleOp script,
                            const KnobSettings &settings);

/// Selects an option for each knob: its setting, else what the script already
/// selects, else the first. A setting applies to every knob of its name, and
/// must be among the options of each.
mlir::LogicalResult setKnobs(mlir::ModuleOp script,
                             const KnobSettings &settings);

/// Notes the names of the knobs that a run reaches.
struct KnobWitness : StepObserver {
  mlir::LogicalResult beforeStep(const Step &step) override;

  std::set<std::string> reached;
};

/// Once the knobs are set, replaces each by a constant whose location has its
/// name, and each choice of alternatives by the steps of the selected one.
void foldKnobs(mlir::ModuleOp script);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_KNOBS_H
