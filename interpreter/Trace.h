// Prints each step as it runs, with what its handles hold:
//
//     s.mlir:4:20: transform.heddle.tile_k
//       %tile = linalg.matmul -> tensor<128x256xf32>
//       => %step = linalg.matmul -> tensor<128x256xf32>
//       => %k = scf.for -> tensor<128x256xf32>
//
// The steps of an include or a loop are indented. Matchers are left out.

#ifndef HEDDLE_INTERPRETER_TRACE_H
#define HEDDLE_INTERPRETER_TRACE_H

#include "interpreter/Interpreter.h"
#include "interpreter/Sources.h"

namespace heddle::interpreter {

/// One thing that a handle holds, in a few words.
void describe(llvm::raw_ostream &out, mlir::Attribute param);
void describe(llvm::raw_ostream &out, mlir::Operation *op);
void describe(llvm::raw_ostream &out, mlir::Value value);

class Tracer : public StepObserver {
public:
  Tracer(const Sources &sources, llvm::raw_ostream &out)
      : sources(sources), out(out) {}

  mlir::LogicalResult beforeStep(const Step &step) override;
  mlir::LogicalResult afterStep(const Step &step) override;

private:
  void printHandles(const Step &step, mlir::ValueRange handles,
                    llvm::StringRef prefix);

  const Sources &sources;
  llvm::raw_ostream &out;
};

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_TRACE_H
