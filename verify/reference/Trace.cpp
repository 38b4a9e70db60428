// Runs a function on lazy tensors, with a handler for each kind of op.

#include "verify/reference/Trace.h"

#include "support/Message.h"
#include "verify/reference/Constants.h"
#include "verify/reference/ScalarOps.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::reference {
namespace {

/// What a value stands for. Copies share their contents, and so does a view of
/// a buffer. Only a memref is ever written.
struct Storage {
  static Storage holding(LazyTensor contents) {
    auto cell = std::make_shared<LazyTensor>(std::move(contents));
    return {[cell] { return *cell; },
            [cell](const LazyTensor &next) { *cell = next; }};
  }

  std::function<LazyTensor()> read;
  std::function<void(const LazyTensor &)> write;
};

/// The data of an `arith.constant` or a `memref.get_global`, if it is fixed.
std::optional<LazyTensor> getConstant(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return readConstant(constant.getValue());
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      op, cast<memref::GetGlobalOp>(op).getNameAttr());
  return readConstant(global.getConstantInitValue());
}

/// The values of one call.
class Tracer {
public:
  Tracer(Precision precision, Work &work, Observer observer, int depth = 0)
      : observer(observer), precision(precision), work(work), depth(depth) {}

  /// Null if there is none. Every op that is run has one.
  using Handler = void (Tracer::*)(Operation *);
  static Handler findHandler(Operation *op);

  /// Returns the operands of the terminator.
  SmallVector<Storage> run(Block &block, ArrayRef<Storage> arguments) {
    bindAll(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator())
      step(&op);
    return getAll(block.getTerminator()->getOperands());
  }

  void step(Operation *op) {
    (this->*findHandler(op))(op);
    show(op, observer);
  }

  void show(Operation *op, Observer to) {
    if (to)
      to(
          op, [&](Value value) { return read(value); },
          [&](Value value, const LazyTensor &contents) {
            values.at(value).write(contents);
          });
  }

  void bindAll(ValueRange range, ArrayRef<Storage> storages) {
    for (auto [value, storage] : llvm::zip(range, storages))
      values[value] = storage;
  }

  Observer observer;

private:
  LazyTensor read(Value value) { return values.at(value).read(); }

  SmallVector<Storage> getAll(ValueRange range) {
    return llvm::map_to_vector(range, [&](Value v) { return values.at(v); });
  }

  void bind(Value value, const LazyTensor &contents) {
    auto type = dyn_cast<ShapedType>(value.getType());
    if (type)
      checkShape(value.getDefiningOp(), contents, type.getShape());
    values[value] = Storage::holding(
        type ? contents : LazyTensor::splat({}, contents.at({})));
  }

  /// A view of a tensor is a tensor of its own.
  void bindView(Operation *op, const Storage &view) {
    bind(op->getResult(0), view.read());
    if (isa<MemRefType>(op->getResult(0).getType()))
      values[op->getResult(0)] = view;
  }

  /// An op on tensors returns the new contents, and one on buffers writes them.
  void update(Operation *op, Value destination, const LazyTensor &contents) {
    if (isa<MemRefType>(destination.getType()))
      return values.at(destination).write(contents);
    bind(op->getResult(0), contents);
  }

  static void checkShape(Operation *op, const LazyTensor &found,
                         PointRef shape) {
    if (failed(verifyCompatibleShape(found.getShape(), shape)))
      runtime::fail(locate(op, "does not suit a value of shape "),
                    runtime::formatList(found.getShape()));
  }

  int64_t getInteger(OpFoldResult number) {
    auto value = dyn_cast<Value>(number);
    if (!value)
      return *getConstantIntValue(number);
    Interval range = read(value).at({});
    if (!range.isExact())
      runtime::fail(locate(value.getLoc(),
                           "has no reference: rounding may change this value, "
                           "which is a size, a position or a condition"));
    return range.low;
  }

  template <typename Range>
  Point getIntegers(const Range &numbers) {
    Point integers;
    for (OpFoldResult number : numbers)
      integers.push_back(getInteger(number));
    return integers;
  }

  template <typename SliceOp>
  Slice getSlice(SliceOp op, const LazyTensor &whole) {
    Slice slice(getIntegers(op.getMixedOffsets()),
                getIntegers(op.getMixedSizes()));
    slice.strides = getIntegers(op.getMixedStrides());
    for (llvm::SmallBitVector dropped = op.getDroppedDims();
         unsigned d : dropped.set_bits())
      slice.dropped[d] = true;
    checkInside(op, slice, whole);
    return slice;
  }

  /// The box of a vector or a scalar, along the last dimensions.
  Slice getBox(ValueRange indices, PointRef shape) {
    Point sizes(indices.size() - shape.size(), 1);
    size_t leading = sizes.size();
    llvm::append_range(sizes, shape);
    Slice box(getIntegers(indices), sizes);
    std::fill_n(box.dropped.begin(), leading, true);
    return box;
  }

  static void checkSizes(Operation *op, PointRef sizes) {
    if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
      runtime::fail(locate(op, "no size may be negative, but these are "),
                    runtime::formatList(sizes));
  }

  static void checkInside(Operation *op, const Slice &slice,
                          const LazyTensor &whole) {
    checkSizes(op, slice.sizes);
    if (!slice.isInside(whole.getShape()))
      runtime::fail(locate(op, "a part of sizes "),
                    runtime::formatList(slice.sizes), " at ",
                    runtime::formatList(slice.offsets), " is outside a shape ",
                    runtime::formatList(whole.getShape()));
  }

  void ignore(Operation *) {}

  void constant(Operation *op) { bind(op->getResult(0), *getConstant(op)); }

  /// An interval cannot hold every integer of 64 bits, such as the largest,
  /// at which front ends end an open slice. So MLIR folds what needs one.
  bool foldInteger(Operation *op) {
    Value result = op->getResult(0);
    wideIntegers.erase(result);
    if (!result.getType().isIntOrIndex())
      return false;
    SmallVector<Attribute> operands;
    for (Value operand : op->getOperands()) {
      if (!operand.getType().isIntOrIndex())
        return false;
      IntegerAttr bits = wideIntegers.lookup(operand);
      if (Interval range = read(operand).at({}); range.isExact())
        bits = IntegerAttr::get(
            operand.getType(),
            APInt(getIntegerWidth(operand.getType()), int64_t(range.low),
                  /*isSigned=*/true, /*implicitTrunc=*/true));
      if (!operands.emplace_back(bits))
        return false;
    }
    SmallVector<OpFoldResult> folded;
    if (failed(op->fold(operands, folded)) || folded.empty())
      return false;
    auto number = dyn_cast<Attribute>(folded[0]);
    for (auto [operand, bits] : llvm::zip(op->getOperands(), operands))
      if (folded[0] == OpFoldResult(operand))
        number = bits;
    if (!isa_and_present<IntegerAttr>(number))
      return false;
    wideIntegers[result] = cast<IntegerAttr>(number);
    bind(result, LazyTensor::splat({}, getNumber(number)));
    return true;
  }

  void elementwise(Operation *op) {
    if (op->getNumResults() == 1 && foldInteger(op))
      return;
    auto operands = llvm::map_to_vector(op->getOperands(),
                                        [&](Value v) { return read(v); });
    for (OpResult result : op->getResults()) {
      auto rule = [operands,
                   function = getScalarFunction(op, result.getResultNumber())](
                      PointRef point) {
        SmallVector<Interval, 3> elements;
        for (const LazyTensor &operand : operands)
          elements.push_back(
              operand.at(point.take_front(operand.getShape().size())));
        return function(elements);
      };
      auto vector = dyn_cast<VectorType>(result.getType());
      bind(result,
           LazyTensor(vector ? vector.getShape() : PointRef(), rule, operands));
    }
  }

  void structured(Operation *op) {
    auto linalgOp = cast<linalg::LinalgOp>(op);
    SmallVector<LazyTensor> results = evaluateStructuredOp(
        linalgOp, [&](Value value) { return read(value); }, precision, work);
    for (auto [init, result] :
         llvm::zip(linalgOp.getDpsInitsMutable(), results))
      if (isa<MemRefType>(init.get().getType()))
        values.at(init.get()).write(result);
      else
        bind(linalgOp.getTiedOpResult(&init), result);
  }

  /// The operands are the fill value, if there is one, and the dynamic sizes.
  void allocate(Operation *op) {
    if (auto alloc = dyn_cast<bufferization::AllocTensorOp>(op);
        alloc && alloc.getCopy())
      return bind(alloc, read(alloc.getCopy()));
    auto operand = op->operand_begin();
    Interval value = isa<tensor::SplatOp>(op) ? read(*operand++).at({})
                                              : Interval::unknown();
    Point shape(cast<ShapedType>(op->getResult(0).getType()).getShape());
    for (int64_t &size : shape)
      if (ShapedType::isDynamic(size))
        size = getInteger(*operand++);
    checkSizes(op, shape);
    bind(op->getResult(0), LazyTensor::splat(shape, value));
  }

  void fromElements(Operation *op) {
    auto elements = llvm::map_to_vector(
        op->getOperands(), [&](Value value) { return read(value).at({}); });
    PointRef shape = cast<ShapedType>(op->getResult(0).getType()).getShape();
    bind(op->getResult(0), LazyTensor(shape, [=](PointRef point) {
           return elements[getRowMajorIndex(shape, point)];
         }));
  }

  void alias(Operation *op) {
    bindView(op, Storage(values.at(op->getOperand(0))));
  }

  /// From the first operand to the second.
  void copy(Operation *op) {
    LazyTensor source = read(op->getOperand(0));
    checkShape(op, source, read(op->getOperand(1)).getShape());
    update(op, op->getOperand(1), source);
  }

  void extract(Operation *op) {
    LazyTensor source = read(op->getOperand(0));
    if (isa<tensor::DimOp, memref::DimOp>(op))
      source = getSizes(source);
    SmallVector<Interval> point;
    for (Value index : op->getOperands().drop_front())
      point.push_back(read(index).at({}));
    bind(op->getResult(0), LazyTensor::splat({}, gather(op, source, point)));
  }

  void insert(Operation *op) {
    LazyTensor whole = read(op->getOperand(1));
    Slice box = getBox(op->getOperands().drop_front(2), {});
    checkInside(op, box, whole);
    update(op, op->getOperand(1), box.insert(read(op->getOperand(0)), whole));
  }

  template <typename SliceOp>
  void extractSlice(Operation *op) {
    Storage whole = values.at(op->getOperand(0));
    Slice slice = getSlice(cast<SliceOp>(op), whole.read());
    bindView(op, {[=] { return slice.extract(whole.read()); },
                  [=](const LazyTensor &part) {
                    whole.write(slice.insert(part, whole.read()));
                  }});
  }

  void insertSlice(Operation *op) {
    LazyTensor part = read(op->getOperand(0)), whole = read(op->getOperand(1));
    Slice slice = getSlice(cast<tensor::InsertSliceOp>(op), whole);
    checkShape(op, part, slice.getShape());
    bind(op->getResult(0), slice.insert(part, whole));
  }

  void reshapeTo(Operation *op, const Point &shape) {
    Storage source = values.at(op->getOperand(0));
    Point before(source.read().getShape());
    if (runtime::countElements(PointRef(shape).vec()) !=
        runtime::countElements(PointRef(before).vec()))
      runtime::fail(locate(op, "cannot reshape "), runtime::formatList(before),
                    " to ", runtime::formatList(shape));
    bindView(op, {[=] { return reshape(source.read(), shape); },
                  [=](const LazyTensor &next) {
                    source.write(reshape(next, before));
                  }});
  }

  template <typename CollapseOp>
  void collapse(Operation *op) {
    LazyTensor source = read(op->getOperand(0));
    Point shape;
    for (const auto &group : cast<CollapseOp>(op).getReassociationIndices()) {
      shape.push_back(1);
      for (int64_t dimension : group)
        shape.back() *= source.getShape()[dimension];
    }
    reshapeTo(op, shape);
  }

  template <typename ExpandOp>
  void expand(Operation *op) {
    reshapeTo(op, getIntegers(cast<ExpandOp>(op).getMixedOutputShape()));
  }

  void reshapeAsGiven(Operation *op) {
    LazyTensor sizes = read(op->getOperand(1));
    Point shape;
    for (int64_t d = 0; d < sizes.getShape()[0]; ++d)
      shape.push_back(sizes.at(d).isExact() ? sizes.at(d).low : -1);
    reshapeTo(op, shape);
  }

  void pad(Operation *op) {
    auto padOp = cast<tensor::PadOp>(op);
    LazyTensor source = read(padOp.getSource());
    Slice box(getIntegers(padOp.getMixedLowPad()), source.getShape());
    for (auto [offset, size, high] : llvm::zip(
             box.offsets, box.sizes, getIntegers(padOp.getMixedHighPad()))) {
      size += offset + high;
      offset = -offset;
    }
    Interval padding = run(padOp.getRegion().front(), {})[0].read().at({});
    bind(padOp, box.extract(source, padding));
  }

  void concatenate(Operation *op) {
    uint64_t axis = cast<tensor::ConcatOp>(op).getDim();
    Point shape(read(op->getOperand(0)).getShape()), offsets(shape.size());
    for (Value operand : op->getOperands().drop_front())
      shape[axis] += read(operand).getShape()[axis];
    LazyTensor whole = LazyTensor::splat(shape, Interval::unknown());
    for (Value operand : op->getOperands()) {
      LazyTensor part = read(operand);
      shape[axis] = part.getShape()[axis];
      checkShape(op, part, shape);
      whole = Slice(offsets, shape).insert(part, whole);
      offsets[axis] += shape[axis];
    }
    bind(op->getResult(0), whole);
  }

  void transfer(Operation *op) {
    auto transferOp = cast<VectorTransferOpInterface>(op);
    LazyTensor whole = read(transferOp.getBase());
    Slice box =
        getBox(transferOp.getIndices(), transferOp.getVectorType().getShape());
    if (auto readOp = dyn_cast<vector::TransferReadOp>(op))
      return bind(readOp, box.extract(whole, read(readOp.getPadding()).at({})));
    update(op, transferOp.getBase(),
           box.insert(read(transferOp.getVector()), whole));
  }

  void check(Operation *op) {
    if (getInteger(op->getOperand(0)) == 0)
      runtime::fail(locate(op, cast<cf::AssertOp>(op).getMsg()));
  }

  void branch(Operation *op) {
    Region &taken = op->getRegion(getInteger(op->getOperand(0)) ? 0 : 1);
    if (!taken.empty())
      bindAll(op->getResults(), run(taken.front(), {}));
  }

  void loop(Operation *op) {
    auto forOp = cast<scf::ForOp>(op);
    int64_t end = getInteger(forOp.getUpperBound());
    int64_t step = getInteger(forOp.getStep());
    if (step <= 0)
      runtime::fail(locate(op, "a loop's step must be positive, but is "),
                    step);
    SmallVector<Storage> carried = getAll(forOp.getInitArgs());
    for (int64_t i = getInteger(forOp.getLowerBound()); i < end; i += step) {
      carried.insert(carried.begin(),
                     Storage::holding(LazyTensor::splat({}, double(i))));
      carried = run(*forOp.getBody(), carried);
    }
    bindAll(op->getResults(), carried);
  }

  void call(Operation *op) {
    constexpr int kDeepestCall = 256;
    if (depth == kDeepestCall)
      runtime::fail(locate(op, "calls nest more than "), depth, " deep");
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
        op, cast<func::CallOp>(op).getCalleeAttr());
    bindAll(op->getResults(),
            Tracer(precision, work, observer, depth + 1)
                .run(callee.front(), getAll(op->getOperands())));
  }

  Precision precision;
  Work &work;
  int depth;
  DenseMap<Value, Storage> values;
  DenseMap<Value, IntegerAttr> wideIntegers;
};

Tracer::Handler Tracer::findHandler(Operation *op) {
  if (getScalarFunction(op))
    return isa<TensorType>(op->getResultTypes()[0]) ? nullptr
                                                    : &Tracer::elementwise;
  if (isa<linalg::LinalgOp>(op))
    return &Tracer::structured;
  if (isa<arith::ConstantOp, memref::GetGlobalOp>(op))
    return getConstant(op) ? &Tracer::constant : nullptr;
  if (auto padOp = dyn_cast<tensor::PadOp>(op))
    return padOp.getConstantPaddingValue() &&
                   llvm::all_of(padOp.getRegion().getArguments(),
                                [](Value index) { return index.use_empty(); })
               ? &Tracer::pad
               : nullptr;
  if (auto transferOp = dyn_cast<VectorTransferOpInterface>(op))
    return !transferOp.getMask() &&
                   transferOp.getPermutationMap().isMinorIdentity() &&
                   transferOp.getShapedType().getElementType().isIntOrFloat()
               ? &Tracer::transfer
               : nullptr;
  if (auto forOp = dyn_cast<scf::ForOp>(op))
    return forOp.getUnsignedCmp() ? nullptr : &Tracer::loop;

  static const llvm::StringMap<Handler> handlers = {
      {"bufferization.alloc_tensor", &Tracer::allocate},
      {"bufferization.materialize_in_destination", &Tracer::copy},
      {"bufferization.to_tensor", &Tracer::alias},
      {"cf.assert", &Tracer::check},
      {"func.call", &Tracer::call},
      {"memref.alloc", &Tracer::allocate},
      {"memref.alloca", &Tracer::allocate},
      {"memref.assume_alignment", &Tracer::alias},
      {"memref.cast", &Tracer::alias},
      {"memref.collapse_shape", &Tracer::collapse<memref::CollapseShapeOp>},
      {"memref.copy", &Tracer::copy},
      {"memref.dealloc", &Tracer::ignore},
      {"memref.dim", &Tracer::extract},
      {"memref.expand_shape", &Tracer::expand<memref::ExpandShapeOp>},
      {"memref.load", &Tracer::extract},
      {"memref.store", &Tracer::insert},
      {"memref.subview", &Tracer::extractSlice<memref::SubViewOp>},
      {"scf.if", &Tracer::branch},
      {"tensor.cast", &Tracer::alias},
      {"tensor.collapse_shape", &Tracer::collapse<tensor::CollapseShapeOp>},
      {"tensor.concat", &Tracer::concatenate},
      {"tensor.dim", &Tracer::extract},
      {"tensor.empty", &Tracer::allocate},
      {"tensor.expand_shape", &Tracer::expand<tensor::ExpandShapeOp>},
      {"tensor.extract", &Tracer::extract},
      {"tensor.extract_slice", &Tracer::extractSlice<tensor::ExtractSliceOp>},
      {"tensor.from_elements", &Tracer::fromElements},
      {"tensor.insert", &Tracer::insert},
      {"tensor.insert_slice", &Tracer::insertSlice},
      {"tensor.reshape", &Tracer::reshapeAsGiven},
      {"tensor.splat", &Tracer::allocate},
  };
  return handlers.lookup(op->getName().getStringRef());
}

LogicalResult verifyBody(Region &region) {
  for (Block &block : region)
    for (Operation &op : block.without_terminator()) {
      auto isUnranked = [](Type type) {
        return isa<UnrankedTensorType, UnrankedMemRefType>(type);
      };
      if (!Tracer::findHandler(&op) ||
          llvm::any_of(op.getResultTypes(), isUnranked))
        return op.emitOpError("has no reference, so the payload cannot be "
                              "checked; express it with linalg ops");
      if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op)) {
        if (failed(verifyStructuredOp(linalgOp)))
          return failure();
        continue;
      }
      for (Region &inner : op.getRegions())
        if (failed(verifyBody(inner)))
          return failure();
    }
  return success();
}

} // namespace

LogicalResult verifyTraceable(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.getBody().hasOneBlock())
      return function.emitError("has no reference: a function needs a body of "
                                "one block; use scf for control flow");
    if (failed(verifyBody(function.getBody())))
      return failure();
  }
  return success();
}

SmallVector<LazyTensor> trace(func::FuncOp function,
                              MutableArrayRef<LazyTensor> arguments,
                              Precision precision, Work &work,
                              Observer observer) {
  auto storages = llvm::map_to_vector(arguments, Storage::holding);
  auto results =
      Tracer(precision, work, observer).run(function.front(), storages);
  for (auto [argument, storage] : llvm::zip(arguments, storages))
    argument = storage.read();
  return llvm::map_to_vector(
      results, [](const Storage &result) { return result.read(); });
}

struct PartialTrace::State {
  void restart() {
    tracer.bindAll(function.getArguments(),
                   llvm::map_to_vector(arguments, Storage::holding));
    next = &function.front().front();
  }

  func::FuncOp function;
  SmallVector<LazyTensor> arguments;
  Precision precision;
  /// A tensor keeps its value, but a write to a buffer cannot be taken back.
  bool usesBuffers;
  Work work = {};
  Tracer tracer = Tracer(precision, work, nullptr);
  Operation *next = nullptr;
};

PartialTrace::PartialTrace(func::FuncOp function,
                           ArrayRef<LazyTensor> arguments,
                           Precision precision) {
  WalkResult walk = function.walk([](Operation *op) {
    return WalkResult(success(
        llvm::none_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>)));
  });
  state = std::make_unique<State>(function, llvm::to_vector(arguments),
                                  precision, walk.wasInterrupted());
  state->restart();
}

PartialTrace::~PartialTrace() = default;

void PartialTrace::runThrough(Operation *op, Observer each, Observer last) {
  Operation *end = op->getNextNode();
  if (state->usesBuffers && end->isBeforeInBlock(state->next))
    state->restart();
  state->tracer.observer = each;
  for (; state->next->isBeforeInBlock(end);
       state->next = state->next->getNextNode())
    state->tracer.step(state->next);
  state->next = end;
  state->tracer.show(op, last);
}

} // namespace heddle::reference
