// What a back end provides. The dialect promises these interfaces for its
// hardware attributes, and a back end attaches the models when it is registered.

#ifndef HEDDLE_GPU_IR_INTERFACES_TD
#define HEDDLE_GPU_IR_INTERFACES_TD

include "mlir/IR/Interfaces.td"

class Tile_Interface<string name> : AttrInterface<name> {
  let cppNamespace = "::heddle::tile";
}

def Tile_MatrixInstruction : Tile_Interface<"MatrixInstruction"> {
  let description = [{ An instruction that multiplies tiles. }];
  let methods = [
    InterfaceMethod<
      "The accumulator's layout on a grid of warps, or why there is none.",
      "::llvm::Expected<::heddle::tile::Layout>", "planAccumulator",
      (ins "const MmaShape &":$shape, "Coord":$warps, "const Target &":$target)>,
    InterfaceMethod<[{
        The layout of a first operand in registers, for a shape that has an accumulator. With
        all warps down the rows, it is that of an earlier product's accumulator.
      }], "::heddle::tile::Layout", "planOperand",
      (ins "const MmaShape &":$shape, "Coord":$warps, "const Target &":$target),
      [{}], [{ llvm::report_fatal_error("this instruction takes no operand from registers"); }]>,
    InterfaceMethod<[{
        The layout of the scales of A, for `side` = `kRows`, or of B. They have a row for each of
        the operand's rows or columns, and a column for each group along K.
      }], "::heddle::tile::Layout", "planScales",
      (ins "const MmaShape &":$shape, "Coord":$warps, "int":$side, "const Target &":$target),
      [{}], [{ llvm::report_fatal_error("this instruction takes no scales"); }]>,
    InterfaceMethod<
      "Whether it runs on after it was issued, reading memory as copy engines do.",
      "bool", "isAsynchronous">,
    InterfaceMethod<
      "Whether it reads operands of this type only if they are adjacent along K.",
      "bool", "needsRunsAlongK", (ins "::mlir::Type":$type, "const Target &":$target)>,
    InterfaceMethod<"Updates one thread's elements of the accumulator.",
      "void", "emitMma",
      (ins "ThreadBuilder &":$b, "MmaOp":$op,
           "::llvm::MutableArrayRef<::mlir::Value>":$accumulator),
      [{}], [{ llvm::report_fatal_error("this instruction does not sum in registers"); }]>,
    InterfaceMethod<"The same for `tile.mma_wait`, if the instruction is asynchronous.",
      "void", "emitWait",
      (ins "ThreadBuilder &":$b, "MmaWaitOp":$op,
           "::llvm::MutableArrayRef<::mlir::Value>":$accumulator), [{}], [{ return; }]>,
    InterfaceMethod<"Replaces each `tile.sums` and its users, if it sums in tensor memory.",
      "void", "lowerSums", (ins "KernelOp":$kernel), [{}], [{ return; }]>,
  ];
}

def Tile_CopyEngine : Tile_Interface<"CopyEngine"> {
  let description = [{ Hardware that copies tiles asynchronously. }];
  let methods = [
    InterfaceMethod<"Fails, with the reason, if the target has no such engine.",
      "::llvm::Error", "checkTarget", (ins "const Target &":$target)>,
    InterfaceMethod<"Whether it can copy to and from such a view.",
      "bool", "canAccess", (ins "ViewAttr":$view)>,
    InterfaceMethod<[{
        Whether an operand that it cannot access is worth a repacked copy. If not, threads
        copy that operand.
      }], "bool", "wantsRepacking", (ins), [{}], [{ return true; }]>,
    InterfaceMethod<[{
        Whether one thread issues a whole copy. Only such an engine can have warps
        of its own, multicast, or copy out.
      }], "bool", "isBulk">,
    InterfaceMethod<"The shared memory that a ring needs beside its buffers.",
      "int64_t", "getRingBytes", (ins "int64_t":$slots)>,
    InterfaceMethod<
      "Replaces this engine's rings, copies and waits with per-thread IR.",
      "::llvm::LogicalResult", "lowerCopies", (ins "KernelOp":$kernel)>,
  ];
}

def Tile_Platform : Tile_Interface<"Platform"> {
  let description = [{ A vendor's threads, calling convention and code generator. }];
  let methods = [
    InterfaceMethod<
      "How the threads and registers of a block divide between its roles.",
      "::llvm::Expected<::heddle::tile::RolePlan>", "planRoles",
      (ins "int64_t":$consumerThreads, "const Target &":$target)>,
    InterfaceMethod<[{
        Replaces roles and barriers with per-thread IR, and any other op for which
        the vendor has something better than the generic lowering.
      }], "void", "lowerBlockOps", (ins "KernelOp":$kernel)>,
    InterfaceMethod<[{
        `(x & mask) ^ flip`, where each half of `x` begins with a byte of one of `words`. The
        `bytes` are numbers from 0 to 3, the mask has no bit outside them, and all are i32.
      }], "::mlir::Value", "pickFields",
      (ins "ThreadBuilder &":$b, "::mlir::ValueRange":$words, "::mlir::ValueRange":$bytes,
           "::mlir::Value":$mask, "::mlir::Value":$flip)>,
    InterfaceMethod<
      "Makes a function a kernel, and replaces the `gpu` dialect's ids in it.",
      "void", "finishKernel",
      (ins "::mlir::LLVM::LLVMFuncOp":$function, "LaunchAttr":$launch)>,
    InterfaceMethod<"Compiles per-thread IR, which it may change.",
      "::llvm::FailureOr<::heddle::GeneratedCode>", "generateCode",
      (ins "::mlir::ModuleOp":$threads, "const Target &":$target, "CodeLevel":$level)>,
  ];
}

#endif // HEDDLE_GPU_IR_INTERFACES_TD
