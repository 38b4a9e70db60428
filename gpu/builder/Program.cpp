#include "gpu/builder/Program.h"

#include "gpu/analysis/Moves.h"
#include "gpu/builder/Kernels.h"
#include "gpu/builder/Packing.h"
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
  Operation *op = tensor.getDefiningOp();
  if (worthStoring.contains(tensor))
    return true;
  if (auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op))
    return linalgOp.getNumReductionLoops() > 0 &&
           !getChoice<RepeatChoiceAttr>(op);
  return !isa_and_present<tensor::PadOp, tensor::ConcatOp>(op);
}

/// Where each element of `source` goes by these reshapes and transposes. Null
/// if that is not known.
static AffineMap followMoves(Value source, ArrayRef<Operation *> moves,
                             const Sizes &sizes) {
  Space space(sizes);
  Coordinates at;
  for (AffineExpr size : sizes.getShape(source))
    at.push_back(space.getPosition(space.addAxis({size})));
  unsigned rank = at.size();
  for (Operation *move : moves)
    at = space.stepForward(move, at);
  return at.empty() ? AffineMap() : getLaunchMap(rank, at);
}

/// The tensor that computes a result's elements, and where they go. A grid
/// stores through the reshapes and transposes that follow it.
std::pair<Value, Storage> Program::planResult(OpOperand &result) {
  int64_t buffer = function.getNumArguments() + result.getOperandNumber();
  Value tensor = result.get();
  while (isReshape(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  Storage storage = Storage::getExternal(buffer, tensor, sizes);
  SmallVector<Operation *> moves;
  Value source = tensor;
  while (isReshape(source.getDefiningOp()) ||
         isTranspose(source.getDefiningOp()))
    source = moves.emplace_back(source.getDefiningOp())->getOperand(0);
  if (moves.empty() || !source.getDefiningOp<scf::ForallOp>())
    return {tensor, storage};

  std::ranges::reverse(moves);
  storage.arrangement = followMoves(source, moves, sizes);
  return {storage.arrangement ? source : tensor, storage};
}

LogicalResult Program::build(ArrayRef<Update> updates) {
  SmallVector<std::pair<Value, Storage>> results, arguments;
  for (OpOperand &result : function.front().getTerminator()->getOpOperands())
    destinations.insert(results.emplace_back(planResult(result)));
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
  return buildPlainKernel(*this, Output{tensor, to}, Source::Storage);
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

/// The reshapes and then the transpose that lead from a tensor to a joining of
/// dimensions, as when attention's heads are merged. Empty unless that is the
/// tensor's only use.
static SmallVector<Operation *> findMovesBeforeJoin(Value tensor) {
  SmallVector<Operation *> moves;
  while (true) {
    auto users = llvm::filter_to_vector(tensor.getUsers(), [](Operation *user) {
      return !isa<tensor::DimOp>(user);
    });
    if (users.size() != 1 || users[0]->getOperand(0) != tensor)
      return {};
    if (!moves.empty() && isTranspose(moves.back()))
      return isa<tensor::CollapseShapeOp>(users[0])
                 ? moves
                 : SmallVector<Operation *>();
    if (!isReshape(users[0]) && !isTranspose(users[0]))
      return {};
    tensor = moves.emplace_back(users[0])->getResult(0);
  }
}

/// Whether a tile of the last two dimensions keeps its strides, and its runs
/// along the last.
static bool keepsTiles(AffineMap arrangement) {
  int last = int(arrangement.getNumDims()) - 1;
  if (last < 1 || arrangement.getResults().back() !=
                      getAffineDimExpr(last, arrangement.getContext()))
    return false;
  return llvm::none_of(arrangement.getResults(), [&](AffineExpr index) {
    return !isa<AffineDimExpr>(index) && index.isFunctionOfDim(last - 1);
  });
}

/// Scratch rows are aligned, unless they are short or will be joined.
Storage Program::findDestination(Value tensor) {
  if (auto destination = destinations.find(tensor);
      destination != destinations.end())
    return destination->second;
  // Dimensions that are joined have a stride only if they lie side by side. So
  // a grid stores through the transpose, if that costs it nothing.
  if (SmallVector<Operation *> moves = findMovesBeforeJoin(tensor);
      !moves.empty() && tensor.getDefiningOp<scf::ForallOp>()) {
    AffineMap arrangement = followMoves(tensor, moves, sizes);
    if (arrangement && keepsTiles(arrangement)) {
      Storage storage = allocate(moves.back()->getResult(0));
      storage.arrangement = arrangement;
      return storage;
    }
  }
  SmallVector<AffineExpr> shape = sizes.getShape(tensor);
  int64_t chunk = kChunkBytes / getElementBytes(tensor.getType());
  bool pads =
      shape.size() > 1 && getConstant(shape.back()).value_or(chunk) >= chunk &&
      llvm::none_of(tensor.getUsers(), llvm::IsaPred<tensor::CollapseShapeOp>);
  return allocate(tensor, {}, pads ? chunk : 1);
}

FailureOr<Storage> Program::findStorage(Value value) {
  Operation *op = value.getDefiningOp();
  if (ElementsAttr elements; matchPattern(value, m_Constant(&elements)))
    return allocate(value, {}, 1, elements);
  if (auto argument = dyn_cast<bufferization::ToTensorOp>(op))
    return getStorage(argument.getBuffer());
  if (BlockArgument packed = getPackedArgument(value))
    return Storage::getExternal(packed.getArgNumber(), value, sizes);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return insertInPlace(insert);

  // One kernel gives all the results of a grid, or of a reduction.
  auto grid = dyn_cast<scf::ForallOp>(op);
  auto linalgOp = dyn_cast<linalg::LinalgOp>(op);
  SmallVector<Output> outputs;
  for (Value result : op->getResults())
    if (result == value ||
        ((grid || (linalgOp && linalgOp.getNumReductionLoops() > 0)) &&
         !result.use_empty() && isLoaded(result) && !stored.contains(result)))
      outputs.push_back({result, findDestination(result)});
  if (failed(grid ? buildGridKernel(*this, grid, outputs)
                  : buildPlainKernel(*this, outputs, Source::Op)))
    return failure();
  for (const Output &output : outputs)
    stored[output.tensor] = output.storage;
  return stored.at(value);
}

/// Writes the slice, and nothing else. See RaiseToTensors.h.
FailureOr<Storage> Program::insertInPlace(tensor::InsertSliceOp op) {
  FailureOr<Storage> whole = getStorage(op.getDest());
  if (failed(whole) || llvm::is_contained(sizes.getShape(op.getSource()), 0))
    return whole;
  Source source = readsDestination(op) ? Source::Storage : Source::Either;
  if (failed(
          buildPlainKernel(*this, Output{op.getSource(), *whole, op}, source)))
    return failure();
  return whole;
}

FailureOr<Storage> Program::repack(Value tensor, unsigned minor) {
  if (auto known = repacked.find({tensor, minor}); known != repacked.end())
    return known->second;
  auto order = llvm::to_vector(
      llvm::seq<unsigned>(cast<ShapedType>(tensor.getType()).getRank()));
  llvm::erase(order, minor);
  order.push_back(minor);
  int64_t bytes = getElementBytes(tensor.getType());
  bool isShort = getConstant(sizes.getShape(tensor)[minor] * bytes)
                     .value_or(kRepackedPitchBytes) < kRepackedPitchBytes;
  Storage storage = allocate(
      tensor, order, (isShort ? kChunkBytes : kRepackedPitchBytes) / bytes);
  if (failed(buildPlainKernel(*this, Output{tensor, storage}, Source::Either)))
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
