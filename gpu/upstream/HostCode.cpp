// A bundle has no code for the host. So what stands around the launches must
// become a buffer of the manifest, or a launch too.

#include "gpu/builder/InPlace.h"
#include "gpu/upstream/Buffers.h"
#include "gpu/upstream/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle::launch {

LogicalResult applySignature(ModuleOp payload,
                             const runtime::Manifest &manifest) {
  using Role = runtime::Buffer::Role;
  size_t results = std::ranges::count(manifest.buffers, Role::Output,
                                      &runtime::Buffer::role);
  for (auto function : payload.getOps<func::FuncOp>()) {
    if (function.getNumResults() != results ||
        function.getNumArguments() + results != manifest.buffers.size())
      return emitError(function.getLoc())
             << "the script has changed how many arguments or results this "
                "function has; leave out the step that does, since the "
                "kernel keeps the payload's signature";
    for (const runtime::Buffer &buffer : manifest.buffers)
      if (getPacking(buffer.type) > 1 && hasLaunch(payload))
        return emitError(function.getLoc())
               << "a gpu.launch cannot address '" << buffer.name
               << "', whose elements of " << StringRef(getName(buffer.type))
               << " are packed; pass its bytes as i8, or schedule with "
                  "transform.heddle.tile_to_blocks";
    for (unsigned i = 0; i < function.getNumArguments(); ++i)
      function.setArgAttr(
          i, kInPlaceAttrName,
          BoolAttr::get(payload.getContext(),
                        manifest.buffers[i].role == Role::InOut));
  }
  return success();
}

static MemRefType getDenseType(Type shaped) {
  auto type = cast<ShapedType>(shaped);
  return MemRefType::get(type.getShape(), type.getElementType());
}

static LogicalResult refuseTensor(Location loc) {
  return emitError(loc) << "a function with a gpu.launch must be bufferized "
                           "whole, but this is still on tensors; apply "
                           "transform.bufferization.one_shot_bufferize to it";
}

/// Bufferization that stops at the function's boundary leaves tensor arguments.
static LogicalResult makeBuffer(BlockArgument argument) {
  if (!isa<TensorType>(argument.getType()))
    return success();
  argument.setType(getDenseType(argument.getType()));
  for (Operation *user : llvm::to_vector(argument.getUsers())) {
    IRRewriter b(user);
    if (isa<tensor::DimOp>(user))
      b.replaceOpWithNewOp<memref::DimOp>(user, argument, user->getOperand(1));
    else if (isa<bufferization::ToBufferOp>(user))
      b.replaceOpWithNewOp<memref::CastOp>(user, user->getResult(0).getType(),
                                           argument);
    else
      return refuseTensor(user->getLoc());
  }
  return success();
}

static Value allocateLike(ImplicitLocOpBuilder &b, Value memref) {
  SmallVector<Value> sizes;
  MemRefType type = getDenseType(memref.getType());
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    if (type.isDynamicDim(dim))
      sizes.push_back(memref::DimOp::create(b, memref, dim));
  return memref::AllocOp::create(b, type, sizes);
}

LogicalResult separateBuffers(func::FuncOp function) {
  Block &body = function.front();
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  for (BlockArgument argument : body.getArguments())
    if (failed(makeBuffer(argument)))
      return failure();

  DenseSet<Value> written;
  for (const Write &write : getWrites(function))
    written.insert(getRoot(write.memref));
  for (BlockArgument argument : body.getArguments()) {
    auto inPlace = function.getArgAttrOfType<BoolAttr>(argument.getArgNumber(),
                                                       kInPlaceAttrName);
    if (!written.contains(argument) ||
        (inPlace ? inPlace.getValue() : function.getNumResults() == 0))
      continue;
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    b.setInsertionPointToStart(&body);
    Value copy = allocateLike(b, argument);
    if (!memref::CastOp::areCastCompatible(copy.getType(), argument.getType()))
      return emitError(argument.getLoc())
             << "the script writes to this argument, but the payload does not";
    linalg::CopyOp::create(b, ValueRange(argument), ValueRange(copy));
    copy = b.createOrFold<memref::CastOp>(argument.getType(), copy);
    for (OpOperand *use : uses)
      use->set(copy);
  }

  DenseSet<Value> returned;
  b.setInsertionPoint(body.getTerminator());
  for (OpOperand &result : body.getTerminator()->getOpOperands()) {
    Value value = result.get();
    while (isa_and_present<bufferization::ToTensorOp, memref::CastOp>(
        value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    if (!isa<MemRefType>(value.getType()))
      return refuseTensor(value.getLoc());
    if (!value.getDefiningOp<memref::AllocOp>() ||
        value.getType() != getDenseType(value.getType()) ||
        !returned.insert(value).second) {
      Value source = std::exchange(value, allocateLike(b, value));
      linalg::CopyOp::create(b, source, value);
    }
    result.set(value);
  }
  function.setType(b.getFunctionType(body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
  return success();
}

/// Each thread takes a few points of the op's leading parallel loops.
static LogicalResult launchInParallel(linalg::LinalgOp op) {
  constexpr int64_t kThreads = 256, kPointsPerThread = 16;
  SmallVector<int64_t> ranges;
  for (auto [range, kind] :
       llvm::zip(op.getStaticLoopRanges(), op.getIteratorTypesArray())) {
    if (kind != utils::IteratorType::parallel)
      break;
    ranges.push_back(range);
  }
  if (llvm::any_of(ranges, ShapedType::isDynamic))
    return emitError(op.getLoc())
           << "a " << op->getName()
           << " outside a gpu.launch must have constant sizes";
  int64_t points = llvm::product_of(ranges);
  if (points == 0) {
    op->erase();
    return success();
  }

  IRRewriter b(op);
  Location loc = op.getLoc();
  auto index = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, loc, value);
  };
  int64_t blocks = llvm::divideCeil(points, kThreads * kPointsPerThread);
  Value one = index(1), grid = index(blocks), block = index(kThreads);
  auto launch = gpu::LaunchOp::create(b, loc, grid, one, one, block, one, one);
  b.setInsertionPointToEnd(&launch.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b, loc));
  Value first = affine::AffineApplyOp::create(
      b, loc, b.getAffineDimExpr(0) * kThreads + b.getAffineDimExpr(1),
      ValueRange{launch.getBlockIds().x, launch.getThreadIds().x});
  Value end = index(points), step = index(blocks * kThreads);
  auto turns = scf::ForOp::create(b, loc, first, end, step);
  op->moveBefore(turns.getBody()->getTerminator());
  if (ranges.empty())
    return success();

  b.setInsertionPoint(op);
  auto point = affine::AffineDelinearizeIndexOp::create(
      b, loc, turns.getInductionVar(), ranges);
  if (failed(linalg::linalgOpToParallelLoops(b, op)))
    return emitError(loc) << "cannot turn this into loops";
  op->erase();
  scf::ParallelOp loop = *turns.getOps<scf::ParallelOp>().begin();
  b.eraseOp(loop.getBody()->getTerminator());
  b.inlineBlockBefore(loop.getBody(), loop, point.getResults());
  b.eraseOp(loop);
  return success();
}

LogicalResult launchHostOps(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (isa<gpu::LaunchOp, memref::AllocOp, memref::AllocaOp, memref::DeallocOp,
            cf::AssertOp>(op) ||
        (isMemoryEffectFree(&op) && op.getNumRegions() == 0))
      continue;
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (auto copy = dyn_cast<memref::CopyOp>(op)) {
      OpBuilder b(copy);
      structured = linalg::CopyOp::create(b, copy.getLoc(), copy.getSource(),
                                          copy.getTarget());
      copy.erase();
    }
    if (!structured || !structured.hasPureBufferSemantics())
      return emitError(op.getLoc())
             << op.getName()
             << " is outside every gpu.launch, where only a linalg op or a "
                "copy can be; put it in a forall that is mapped to blocks";
    if (failed(launchInParallel(structured)))
      return failure();
  }
  return success();
}

} // namespace heddle::launch
