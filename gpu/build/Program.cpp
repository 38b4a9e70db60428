#include "gpu/build/Program.h"

#include "gpu/build/Kernels.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// Rows that start on a cache line are copied fastest.
static constexpr int64_t kRepackedPitchBytes = 128;

Program::Program(func::FuncOp function, const Sizes &sizes, AffineMap guards,
                 Shared &shared)
    : function(function), sizes(sizes), guards(guards), shared(shared) {
  for (BlockArgument argument : function.getArguments())
    stored[argument] = Storage::getDense(argument.getArgNumber(),
                                         getElementTypeOrSelf(argument),
                                         sizes.getShape(argument));
}

/// The tensor that has the same elements in the same order, and computes them.
static Value skipReshapes(Value tensor) {
  while (isa_and_present<tensor::CastOp, tensor::ExpandShapeOp,
                         tensor::CollapseShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

LogicalResult Program::build() {
  SmallVector<std::pair<Value, Storage>> outputs;
  for (OpOperand &result : function.front().getTerminator()->getOpOperands()) {
    Value tensor = skipReshapes(result.get());
    Storage storage = Storage::getDense(
        function.getNumArguments() + result.getOperandNumber(),
        getElementTypeOrSelf(tensor), sizes.getShape(tensor));
    destinations.try_emplace(tensor, storage);
    outputs.emplace_back(tensor, storage);
  }
  for (auto &[tensor, wanted] : outputs) {
    if (wanted.span == 0)
      continue;
    FailureOr<Storage> found = getStorage(tensor);
    if (failed(found) || (found->buffer != wanted.buffer &&
                          failed(buildPlainKernel(*this, tensor, wanted))))
      return failure();
  }
  return success();
}

Storage Program::allocate(Value tensor, ArrayRef<unsigned> order,
                          int64_t pitchMultiple, ElementsAttr value) {
  Storage storage =
      Storage::getDense(shared.buffers, getElementTypeOrSelf(tensor),
                        sizes.getShape(tensor), order, pitchMultiple);
  if (value) {
    auto [entry, isNew] = shared.constants.try_emplace(value, storage.buffer);
    storage.buffer = entry->second;
    if (!isNew)
      return storage;
  }
  OpBuilder b(function);
  BufferOp::create(b, tensor.getLoc(), shared.buffers++,
                   getLaunchMap(storage.span), storage.elementType, value);
  return storage;
}

FailureOr<Storage> Program::getStorage(Value value) {
  if (auto known = stored.find(value); known != stored.end())
    return known->second;
  FailureOr<Storage> storage = findStorage(value);
  if (succeeded(storage))
    stored[value] = *storage;
  return storage;
}

/// The storage of a collapsed tensor, if each group's dimensions are adjacent.
static std::optional<Storage> collapse(const Storage &source,
                                       tensor::CollapseShapeOp op,
                                       ArrayRef<AffineExpr> sizes) {
  Storage storage = source;
  storage.sizes.assign(sizes);
  storage.strides.clear();
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    for (int64_t dim : llvm::drop_begin(group))
      if (source.strides[dim - 1] != source.strides[dim] * source.sizes[dim])
        return std::nullopt;
    storage.strides.push_back(source.strides[group.back()]);
  }
  return storage;
}

FailureOr<Storage> Program::findStorage(Value value) {
  Operation *op = value.getDefiningOp();
  if (ElementsAttr elements; matchPattern(value, m_Constant(&elements)))
    return allocate(value, {}, 1, elements);

  if (auto reshape = dyn_cast<tensor::CollapseShapeOp>(op)) {
    FailureOr<Storage> source = getStorage(reshape.getSrc());
    if (failed(source))
      return failure();
    if (auto storage = collapse(*source, reshape, sizes.getShape(value)))
      return *storage;
    Storage copy = allocate(reshape.getSrc());
    if (failed(buildPlainKernel(*this, reshape.getSrc(), copy)))
      return failure();
    return Storage::getDense(copy.buffer, copy.elementType,
                             sizes.getShape(value));
  }
  if (isa<tensor::CastOp, tensor::ExpandShapeOp>(op)) {
    Value source = skipReshapes(value);
    FailureOr<Storage> storage = getStorage(source);
    if (failed(storage))
      return failure();
    if (storage->offset == 0 &&
        storage->strides ==
            Storage::getDense(0, storage->elementType, storage->sizes).strides)
      return Storage::getDense(storage->buffer, storage->elementType,
                               sizes.getShape(value));
  }

  auto destination = destinations.find(value);
  Storage storage =
      destination == destinations.end() ? allocate(value) : destination->second;
  if (failed(computeInto(value, storage)))
    return failure();
  return storage;
}

LogicalResult Program::computeInto(Value tensor, const Storage &storage) {
  if (auto grid = tensor.getDefiningOp<scf::ForallOp>())
    return buildGridKernel(*this, grid, storage);
  return buildPlainKernel(*this, tensor, storage, /*isStored=*/false);
}

FailureOr<Storage> Program::repack(Value tensor, unsigned minor) {
  if (auto known = repacked.find({tensor, minor}); known != repacked.end())
    return known->second;
  auto order = llvm::to_vector(
      llvm::seq<unsigned>(cast<ShapedType>(tensor.getType()).getRank()));
  llvm::erase(order, minor);
  order.push_back(minor);
  Storage storage = allocate(
      tensor, order, kRepackedPitchBytes / getElementBytes(tensor.getType()));
  if (failed(buildPlainKernel(*this, tensor, storage)))
    return failure();
  return repacked[{tensor, minor}] = storage;
}

OwningOpRef<KernelOp> Program::createKernel(Location loc, AffineExpr blocks) {
  OpBuilder b(function.getContext());
  auto kernel = KernelOp::create(b, loc, "", getLaunchMap(blocks),
                                 guards ? AffineMapAttr::get(guards) : nullptr);
  kernel.getRegion().emplaceBlock();
  return kernel;
}

void Program::add(OwningOpRef<KernelOp> kernel) {
  // Every assembler takes a C identifier.
  std::string name =
      llvm::formatv("{0}_{1}", function.getName(), shared.kernels++);
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  kernel->setSymName(llvm::isAlpha(name[0]) ? name : "kernel" + name);
  OpBuilder(function).insert(kernel.release());
}

LogicalResult buildTiles(ModuleOp payload, const Target &) {
  auto functions = llvm::to_vector(payload.getOps<func::FuncOp>());
  if (functions.size() != 1 || !functions[0].getBody().hasOneBlock())
    return emitError(payload.getLoc())
           << "expected one function, with one block, to compile";
  func::FuncOp function = functions[0];
  Program::Shared shared;
  shared.buffers = function.getNumArguments() + function.getNumResults();

  FailureOr<Sizes> sizes = Sizes::infer(function);
  if (failed(sizes) || failed(Program(function, *sizes, {}, shared).build()))
    return failure();
  function.erase();
  return success();
}

} // namespace heddle
