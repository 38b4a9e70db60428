#include "gpu/builder/Program.h"

#include "gpu/builder/Kernels.h"
#include "gpu/builder/Reuse.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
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
    : function(function), sizes(sizes), guards(guards), shared(shared),
      worthStoring(findValuesWorthStoring(function)) {
  for (BlockArgument argument : function.getArguments())
    stored[argument] =
        Storage::getExternal(argument.getArgNumber(), argument, sizes);
}

bool isInGrid(Value value) {
  return !isa<func::FuncOp>(value.getParentBlock()->getParentOp());
}

bool isUndefined(Value tensor) {
  return isa_and_present<tensor::EmptyOp, bufferization::AllocTensorOp>(
      tensor.getDefiningOp());
}

bool Program::isLoaded(Value tensor) const {
  if (isInGrid(tensor) || isUndefined(tensor))
    return false;
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)))
    return false;
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  return !op || op.getNumReductionLoops() > 0 || worthStoring.contains(tensor);
}

/// The tensor that has the same elements in the same order, and computes them.
static Value skipReshapes(Value tensor) {
  while (isa_and_present<tensor::CastOp, tensor::ExpandShapeOp,
                         tensor::CollapseShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

LogicalResult Program::build(ArrayRef<Update> updates) {
  SmallVector<std::pair<Value, Storage>> results, arguments;
  for (OpOperand &result : function.front().getTerminator()->getOpOperands()) {
    Value tensor = skipReshapes(result.get());
    results.emplace_back(tensor,
                         Storage::getExternal(function.getNumArguments() +
                                                  result.getOperandNumber(),
                                              tensor, sizes));
    destinations.insert(results.back());
  }
  for (const Update &update : updates) {
    arguments.emplace_back(update.after, *getStorage(update.before));
    if (update.isInPlace())
      destinations.insert(arguments.back());
  }

  SmallVector<Value> first = findMilestones(function, worthStoring);
  // An op may be there only for what it asserts.
  for (auto op : function.getOps<linalg::LinalgOp>())
    if (op->use_empty() && op->getNumResults() != 0 &&
        !op.getBlock()->getOps<cf::AssertOp>().empty())
      first.push_back(op->getResult(0));
  for (Value tensor : first)
    if (!llvm::is_contained(sizes.getShape(tensor), 0) &&
        failed(getStorage(tensor)))
      return failure();
  for (auto &[tensor, wanted] : results)
    if (wanted.span != 0 &&
        (failed(getStorage(tensor)) || failed(copy(tensor, wanted))))
      return failure();
  // An argument is overwritten only when nothing needs its old elements, not
  // even the copy into another argument.
  for (auto &[tensor, wanted] : arguments) {
    FailureOr<Storage> found = wanted.span == 0 ? wanted : getStorage(tensor);
    if (failed(found))
      return failure();
    if (found->buffer != wanted.buffer &&
        found->buffer < function.getNumArguments()) {
      Storage saved = allocate(tensor);
      if (failed(copy(tensor, saved)))
        return failure();
      stored[tensor] = saved;
    }
  }
  for (auto &[tensor, wanted] : arguments)
    if (wanted.span != 0 && failed(copy(tensor, wanted)))
      return failure();
  return success();
}

LogicalResult Program::copy(Value tensor, const Storage &to) {
  if (stored.at(tensor).buffer == to.buffer)
    return success();
  return buildPlainKernel(*this, tensor, to, Source::Storage);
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

int64_t Program::reserveScratch(Location loc) {
  OpBuilder b(function);
  BufferOp::create(b, loc, shared.buffers, b.getConstantAffineMap(0),
                   b.getF32Type(), ElementsAttr());
  return shared.buffers++;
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
    // The stride of a dimension of size 1 means nothing.
    auto dims = llvm::filter_to_vector(
        group, [&](int64_t dim) { return source.sizes[dim] != 1; });
    for (auto [outer, inner] :
         llvm::zip(dims, llvm::drop_begin(dims, !dims.empty())))
      if (source.strides[outer] != source.strides[inner] * source.sizes[inner])
        return std::nullopt;
    storage.strides.push_back(
        source.strides[dims.empty() ? group.back() : dims.back()]);
  }
  return storage;
}

static Storage expand(const Storage &source, tensor::ExpandShapeOp op,
                      ArrayRef<AffineExpr> sizes) {
  Storage storage = source;
  storage.sizes.assign(sizes);
  storage.strides.resize(sizes.size());
  for (auto [group, whole] :
       llvm::zip(op.getReassociationIndices(), source.strides)) {
    AffineExpr stride = whole;
    for (int64_t dim : llvm::reverse(group))
      stride = (storage.strides[dim] = stride) * sizes[dim];
  }
  return storage;
}

FailureOr<Storage> Program::findStorage(Value value) {
  Operation *op = value.getDefiningOp();
  if (ElementsAttr elements; matchPattern(value, m_Constant(&elements)))
    return allocate(value, {}, 1, elements);

  if (auto argument = dyn_cast<bufferization::ToTensorOp>(op))
    return getStorage(argument.getBuffer());
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return insertInPlace(insert);

  if (auto reshape = dyn_cast<tensor::ExpandShapeOp>(op);
      reshape && reshape.getSrcType().getRank() > 0) {
    FailureOr<Storage> source = getStorage(reshape.getSrc());
    if (failed(source))
      return failure();
    return expand(*source, reshape, sizes.getShape(value));
  }
  if (auto reshape = dyn_cast<tensor::CollapseShapeOp>(op)) {
    FailureOr<Storage> source = getStorage(reshape.getSrc());
    if (failed(source))
      return failure();
    if (auto storage = collapse(*source, reshape, sizes.getShape(value)))
      return *storage;
    Storage dense = allocate(reshape.getSrc());
    if (failed(copy(reshape.getSrc(), dense)))
      return failure();
    return Storage::getDense(dense.buffer, dense.elementType,
                             sizes.getShape(value));
  }

  // Scratch rows are aligned, unless they are short or will be joined.
  auto destination = destinations.find(value);
  SmallVector<AffineExpr> shape = sizes.getShape(value);
  int64_t chunk = kChunkBytes / getElementBytes(value.getType());
  bool pads =
      shape.size() > 1 && getConstant(shape.back()).value_or(chunk) >= chunk &&
      llvm::none_of(value.getUsers(), llvm::IsaPred<tensor::CollapseShapeOp>);
  Storage storage = destination == destinations.end()
                        ? allocate(value, {}, pads ? chunk : 1)
                        : destination->second;
  if (failed(computeInto(value, storage)))
    return failure();
  return storage;
}

/// Writes the slice, and nothing else. See RaiseToTensors.h.
FailureOr<Storage> Program::insertInPlace(tensor::InsertSliceOp op) {
  FailureOr<Storage> whole = getStorage(op.getDest());
  if (failed(whole))
    return failure();
  Storage part = *whole;
  part.sizes.clear();
  part.strides.clear();
  SmallVector<Shift> shifts;
  for (auto [dim, offset, length, step] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    AffineExpr size = sizes.getIndex(length), stride = whole->strides[dim];
    if (size == 0)
      return whole;
    AffineExpr reach = (size - 1) * sizes.getIndex(step);
    if (AffineExpr start = sizes.getIndex(offset))
      part.offset = part.offset + start * stride;
    else
      shifts.push_back(
          {cast<Value>(offset), whole->sizes[dim] - reach, stride});
    if (!op.getDroppedDims()[dim]) {
      part.sizes.push_back(size);
      part.strides.push_back(stride * sizes.getIndex(step));
    }
  }
  Source source = readsDestination(op) ? Source::Storage : Source::Either;
  if (failed(buildPlainKernel(*this, op.getSource(), part, source, shifts)))
    return failure();
  return whole;
}

LogicalResult Program::computeInto(Value tensor, const Storage &storage) {
  if (auto grid = tensor.getDefiningOp<scf::ForallOp>())
    return buildGridKernel(*this, grid, storage);
  return buildPlainKernel(*this, tensor, storage, Source::Op);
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
  if (failed(buildPlainKernel(*this, tensor, storage, Source::Either)))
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

std::string getKernelName(func::FuncOp function, int64_t number) {
  std::string name = llvm::formatv("{0}_{1}", function.getName(), number);
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return llvm::isAlpha(name[0]) ? name : "kernel" + name;
}

void Program::add(OwningOpRef<KernelOp> kernel) {
  kernel->setSymName(getKernelName(function, shared.kernels++));
  OpBuilder(function).insert(kernel.release());
}

} // namespace heddle
