// The calls by which compiled kernels reach the simulator.

#ifndef HEDDLE_VERIFY_SIMULATOR_CALLEMITTER_H
#define HEDDLE_VERIFY_SIMULATOR_CALLEMITTER_H

#include "verify/simulator/Decoder.h"
#include "verify/simulator/Instrument.h"
#include "verify/simulator/Memory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace heddle::simulator {

/// NVPTX and AMDGPU number these alike.
inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3, kClusterSpace = 7;

Space getSpace(mlir::Value pointer);

bool acquires(mlir::LLVM::AtomicOrdering ordering);
bool releases(mlir::LLVM::AtomicOrdering ordering);

/// An `alloca`, or a global of the module's own.
struct Variable {
  mlir::Value address = {};
  uint64_t bytes = 0;
};

/// Inserts where the builder does. The code loads the addresses of functions
/// and of sites from a table, so that it can also run in another process.
class CallEmitter {
public:
  CallEmitter(mlir::ImplicitLocOpBuilder &builder,
              const mlir::DataLayout &layout);

  /// These go around the calls in a function.
  void enterFunction(mlir::LLVM::LLVMFuncOp function);
  void leaveFunction();

  /// Runs the model on behalf of `op`. Returns the result, if it has a type.
  mlir::Value emitInstruction(mlir::Operation *op, Decoded decoded,
                              mlir::Type resultType = {});

  /// Checks an access, against `variable` if that has an address. Returns the
  /// host's pointer.
  mlir::Value emitAccess(mlir::Operation *op, Use use, mlir::Value pointer,
                         mlir::Value size, int64_t alignment,
                         Variable variable);

  mlir::Value emitInteger(int64_t value);
  mlir::Value emitAddress(Address address, mlir::Type type);

  /// Declares the table in the module, and gives all that the calls point to.
  Instrumentation finish(mlir::ModuleOp module);

private:
  /// The functions at the start of the table.
  enum Callee { kExecuteInstruction, kAccessMemory, kAccessVariable, kCallees };

  mlir::Value emitCall(Callee callee, std::shared_ptr<const Site> site,
                       mlir::ValueRange arguments);
  /// The address of an entry of the table.
  mlir::Value emitEntry(size_t position);

  mlir::ImplicitLocOpBuilder &builder;
  const mlir::DataLayout &layout;
  mlir::Type pointerType;
  std::vector<std::shared_ptr<const Site>> sites;
  /// Each function loads these once, at its start.
  mlir::Value table;
  std::array<mlir::Value, kCallees> callees;
  /// The function's one frame for instructions, and the most that any needs.
  mlir::LLVM::AllocaOp frame;
  int frameBytes = 0;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_CALLEMITTER_H
