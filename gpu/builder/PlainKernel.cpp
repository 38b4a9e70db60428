// The kernel of a tensor that no schedule has tiled. Its tile's columns go
// along the runs that it writes. Its rows go along those that it reads, if
// these go another way.

#include "gpu/builder/KernelFrame.h"
#include "gpu/builder/TileBuilder.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// A tile has at most this many elements, and columns. A transpose's is square.
static constexpr int64_t kPlainElements = 4096, kPlainColumns = 256,
                         kTransposedColumns = 64;
/// If each element is a reduction, a thread has one, or a wide load's worth
/// where its loops are unrolled.
static constexpr int64_t kReducedElements = 256, kUnrolledElements = 1024;
/// Rows are joined to those of the next dimension until they would fill this
/// many tiles.
static constexpr int64_t kEnoughTiles = 4;

/// The reductions that a kernel for `root` computes: `root` itself, or those
/// that only its elementwise ops read, an element for each of their own.
static SmallVector<linalg::LinalgOp> findReductions(Operation *root) {
  SmallVector<linalg::LinalgOp> reductions;
  SmallPtrSet<Operation *, 8> elementwise;
  auto isReadInPlace = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<tensor::DimOp>(user) ||
           (elementwise.contains(user) && cast<linalg::LinalgOp>(user)
                                              .getMatchingIndexingMap(&use)
                                              .isPermutation());
  };
  // From the last op backwards, so that each comes after all of its readers.
  for (SmallPtrSet<Operation *, 8> pending = {root}; !pending.empty();) {
    Operation *op =
        *llvm::max_element(pending, std::mem_fn(&Operation::isBeforeInBlock));
    pending.erase(op);
    auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
    if (!linalgOp || Contraction::matches(op) ||
        (op != root && (op->getNumResults() != 1 ||
                        !llvm::all_of(op->getUses(), isReadInPlace))))
      continue;
    if (linalgOp.getNumReductionLoops() > 0) {
      reductions.push_back(linalgOp);
      continue;
    }
    elementwise.insert(op);
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && producer->getBlock() == op->getBlock())
        pending.insert(producer);
  }
  return reductions;
}

namespace {

/// Finds out which way a tensor's runs go, before there is a kernel.
class Probe {
public:
  Probe(Program &program, ArrayRef<AffineExpr> shape)
      : program(program), space(program.getSizes()) {
    space.setImporter([](Value, AffineExpr) { return Value(); });
    for (AffineExpr size : shape)
      at.push_back(space.getPosition(space.addAxis({size})));
  }

  /// The dimension along which the output's elements are adjacent.
  std::optional<unsigned> findWritten(const Output &output) {
    return findMinor(output.storage, locate(space, output, at));
  }
  /// The same for the first input that is as large as the tensor.
  std::optional<unsigned> findRead(Value tensor, Source source);

  /// Where an element of the output is in its storage's tensor.
  static Coordinates locate(Space &space, Output output,
                            const Coordinates &at) {
    return output.slice
               ? *space.leaveSlice(output.slice, output.slice.getDest(),
                                   output.slice.getDroppedDims(), at)
               : at;
  }

  /// After a diagnostic.
  bool hasFailed = false;

private:
  std::optional<unsigned> findMinor(const Storage &storage,
                                    const Coordinates &place) const;

  Program &program;
  Space space;
  Coordinates at;
};

} // namespace

std::optional<unsigned> Probe::findMinor(const Storage &storage,
                                         const Coordinates &place) const {
  AffineExpr distance =
      space.simplify(storage.getDistance(storage.locate(place)));
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(at.size())))
    if (getSlope(distance, dim) == 1)
      return dim;
  return std::nullopt;
}

std::optional<unsigned> Probe::findRead(Value tensor, Source source) {
  Element element = {tensor, at};
  for (bool isOwn = source == Source::Op;; isOwn = false) {
    if (source != Source::Storage)
      element = space.traceThroughZeros(element);
    if (source == Source::Storage || (program.isLoaded(element.tensor) &&
                                      !(isOwn && element.tensor == tensor))) {
      FailureOr<Storage> storage = program.getStorage(element.tensor);
      hasFailed = failed(storage);
      return hasFailed ? std::nullopt : findMinor(*storage, element.at);
    }
    auto op = element.tensor.getDefiningOp<linalg::LinalgOp>();
    std::optional<Coordinates> loops = op && op.getNumReductionLoops() == 0
                                           ? getLoopIndices(element)
                                           : std::nullopt;
    if (!loops || llvm::is_contained(*loops, AffineExpr()))
      return std::nullopt;
    OpOperand *input = getMainInput(op);
    if (!input || !op.payloadUsesValueFromOperand(input))
      return std::nullopt;
    element = space.getOperandElement(*input, *loops, {});
  }
}

LogicalResult buildPlainKernel(Program &program, ArrayRef<Output> outputs,
                               Source source) {
  Value tensor = outputs[0].tensor;
  SmallVector<linalg::LinalgOp> reductions;
  if (source == Source::Op ||
      (source == Source::Either && !program.isLoaded(tensor)))
    reductions = findReductions(tensor.getDefiningOp());
  int64_t elements = reductions.empty() ? kPlainElements
                     : llvm::all_of(reductions, TileBuilder::countUnrolledTurns)
                         ? kUnrolledElements
                         : kReducedElements;

  Coordinates shape = program.getSizes().getShape(tensor);
  Probe probe(program, shape);
  std::optional<unsigned> written = probe.findWritten(outputs[0]);
  std::optional<unsigned> read =
      reductions.empty() ? probe.findRead(tensor, source) : std::nullopt;
  if (probe.hasFailed)
    return failure();
  auto dims =
      llvm::filter_to_vector(llvm::seq<unsigned>(shape.size()),
                             [&](unsigned dim) { return shape[dim] != 1; });
  std::ranges::sort(dims, {}, [&](unsigned dim) {
    return std::tuple(dim == written, dim == read, dim);
  });

  // Each side takes its dimensions from the end.
  AffineExpr one = getAffineConstantExpr(1, tensor.getContext());
  std::array<SmallVector<unsigned>, 2> sideDims;
  std::array<BlockLoop, 2> sides = {BlockLoop{one}, BlockLoop{one}};
  int64_t limit =
      std::min(elements, read && written && read != written ? kTransposedColumns
                                                            : kPlainColumns);
  for (int side : {kColumns, kRows}) {
    AffineExpr &extent = sides[side].extent;
    auto isShort = [&] {
      int64_t size = getConstant(extent).value_or(limit);
      return side == kRows && size % limit && size < kEnoughTiles * limit &&
             getConstant(shape[dims.back()]);
    };
    while (!dims.empty() && (sideDims[side].empty() || isShort())) {
      sideDims[side].insert(sideDims[side].begin(), dims.back());
      extent = extent * shape[dims.pop_back_val()];
    }
    sides[side].step = llvm::PowerOf2Ceil(
        std::clamp<int64_t>(getConstant(extent).value_or(limit), 1, limit));
    limit = elements / sides[side].step;
  }
  auto loops = llvm::map_to_vector(
      dims, [&](unsigned dim) { return BlockLoop{shape[dim]}; });
  llvm::append_range(loops, sides);

  KernelFrame kernel(program, tensor.getLoc(), loops);
  Space &space = kernel.space;
  Coordinates at(shape.size(), one - 1);
  for (auto [dim, axis] : llvm::zip(dims, kernel.axes))
    at[dim] = space.getPosition(axis);
  for (int side : {kRows, kColumns}) {
    auto sizes = llvm::map_to_vector(sideDims[side],
                                     [&](unsigned dim) { return shape[dim]; });
    for (auto [dim, index] :
         llvm::zip(sideDims[side],
                   space.split(space.getPosition(kernel.frame[side]), sizes)))
      at[dim] = index;
  }
  Frame frame = space.narrow(kernel.frame, {{}, at});
  TileBuilder builder(program, space, kernel.b, space.getShape(frame),
                      /*multiplies=*/false, reductions);
  for (const Output &output : outputs) {
    Element element = {output.tensor, at};
    // The first of an op's results brings the others along.
    Value tile = source == Source::Storage ? builder.load(element, frame)
                 : source == Source::Op && &output == outputs.begin()
                     ? builder.compute(element, frame)
                     : builder.build(element, frame);
    if (!tile || failed(builder.store(tile, output.storage,
                                      Probe::locate(space, output, at), frame)))
      return failure();
  }
  kernel.finish(outputs);
  return success();
}

} // namespace heddle
