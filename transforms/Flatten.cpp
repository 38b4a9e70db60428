// transform.heddle.flatten
//
//     y[n, f, p, q] += x[n, c, p + r, q + s] * w[f, c, r, s]
//
// becomes, with each group of loops in brackets joined by a reshape,
//
//     patches[(n, p, q), (r, s, c)] = x[n, c, p + r, q + s]
//     filters[f, (r, s, c)]         = w[f, c, r, s]
//     z[m, f]                      += patches[m, k] * filters[f, k]
//     y[n, f, p, q]                 = z[(n, p, q), f]
//
// All but the third only move elements, so the kernel reads and writes through
// them.

#include "transforms/Flatten.h"

#include "gpu/analysis/Product.h"
#include "transforms/HoistEpilogue.h"
#include "transforms/NarrowInputs.h"
#include "transforms/Step.h"
#include "transforms/online/Chain.h"
#include "transforms/quantized/BodySlice.h"
#include "transforms/quantized/SeparateInputs.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;
using Loops = Product::Loops;
using Ops = SmallVector<Operation *>;

/// A side this long, or a multiple of a tile, loses little to its last tile.
static constexpr int64_t kLongSide = 512, kUsualTile = 128;

//===----------------------------------------------------------------------===//
// Which loops are joined
//===----------------------------------------------------------------------===//

/// The last of the map's results that depends on any of the loops. -1 if none
/// does.
static int findLast(AffineMap map, ArrayRef<unsigned> loops) {
  for (int dim = int(map.getNumResults()); dim-- > 0;)
    if (llvm::any_of(loops, [&](unsigned loop) {
          return map.getResult(dim).isFunctionOfDim(loop);
        }))
      return dim;
  return -1;
}

/// The loops of a side that are joined. Taking in one that does not lie next to
/// the others costs the operand its strides, so that is only for a side that
/// would waste its tiles.
static Loops chooseSide(const Product &product, int side) {
  const Loops &all = product.sides[side];
  if (product.windowed >= 0)
    return all;
  SmallVector<int64_t> ranges = product.op.getStaticLoopRanges();
  auto areAdjacent = [&](unsigned outer, unsigned inner) {
    return llvm::all_of(
        ArrayRef({product.maps[side], product.maps[2]}), [&](AffineMap map) {
          return findLast(map, outer) + 1 == findLast(map, inner);
        });
  };
  const unsigned *first = all.end() - 1;
  for (int64_t length = ranges[*first]; first != all.begin(); --first) {
    bool isShort = ShapedType::isStatic(length) && length < kLongSide &&
                   length % kUsualTile;
    if (!isShort &&
        (Contraction::matches(product.op) || !areAdjacent(first[-1], *first)))
      break;
    length = isShort && ShapedType::isStatic(ranges[first[-1]])
                 ? length * ranges[first[-1]]
                 : ShapedType::kDynamic;
  }
  return Loops(first, all.end());
}

/// Both products of a chain must come to the same rows, whatever their layouts.
/// So they join nothing, and each side is its longest loop.
static Loops chooseLongest(const Product &product, int side, int scores) {
  SmallVector<int64_t> ranges = product.op.getStaticLoopRanges();
  // As an unsigned number, a dynamic size is large.
  return {std::ranges::max(product.sides[side], {}, [&](unsigned loop) {
    return std::tuple(uint64_t(ranges[loop]),
                      findLast(product.maps[scores], loop), loop);
  })};
}

/// Whether each window's rows are whole, aligned chunks of the image's, as a
/// patch embedding's are.
static bool hasAlignedWindows(const Product &product, unsigned inner,
                              int64_t chunk) {
  AffineExpr index = product.maps[product.windowed].getResults().back();
  AffineExpr start =
      simplifyAffineExpr(index - getAffineDimExpr(inner, index.getContext()),
                         product.op.getNumLoops(), 0);
  int64_t length = product.op.getStaticLoopRanges()[inner];
  return isa<AffineBinaryOpExpr>(index) && !start.isFunctionOfDim(inner) &&
         tile::isMultiple(start, chunk) && ShapedType::isStatic(length) &&
         length % chunk == 0;
}

/// Pads both inputs' channels with zeros, to a multiple of `chunk`.
static void padChannels(ImplicitLocOpBuilder &b, const Product &product,
                        int64_t chunk, MutableArrayRef<Value> inputs,
                        OpFoldResult &size) {
  AffineExpr channels = b.getAffineSymbolExpr(0);
  OpFoldResult padding = affine::makeComposedFoldedAffineApply(
      b, b.getLoc(), channels.ceilDiv(chunk) * chunk - channels, {size});
  size = affine::makeComposedFoldedAffineApply(
      b, b.getLoc(), channels.ceilDiv(chunk) * chunk, {size});
  if (isZeroInteger(padding))
    return;
  for (auto [input, map] : llvm::zip(inputs, product.maps)) {
    SmallVector<OpFoldResult> low(map.getNumResults(), b.getIndexAttr(0)),
        high = low;
    high[*map.getResultPosition(b.getAffineDimExpr(product.channels))] =
        padding;
    input = tensor::PadOp::create(
        b, Type(), input, low, high,
        Value(arith::ConstantOp::create(
            b, b.getZeroAttr(getElementTypeOrSelf(input)))));
  }
}

//===----------------------------------------------------------------------===//
// Joining them
//===----------------------------------------------------------------------===//

namespace {

/// An operand, as one dimension for each group of loops that it has.
struct Regrouped {
  Regrouped(AffineMap map, ArrayRef<Loops> groups, bool mayKeepOrder);

  /// From a tensor that `map` indexes, and back to the type of `like`.
  Value join(ImplicitLocOpBuilder &b, Value tensor,
             ArrayRef<OpFoldResult> sizes);
  Value split(ImplicitLocOpBuilder &b, Value joined, Value like) const;

  /// From the groups to the joined dimensions, and from their loops to the
  /// operand's own.
  AffineMap joinedMap, ownMap;
  Loops loops;
  SmallVector<ReassociationIndices> parts;
  /// The tensor with a dimension for each loop.
  Value spread;
};

} // namespace

Regrouped::Regrouped(AffineMap map, ArrayRef<Loops> groups, bool mayKeepOrder) {
  MLIRContext *context = map.getContext();
  auto present = llvm::filter_to_vector(
      llvm::seq<unsigned>(groups.size()),
      [&](unsigned group) { return findLast(map, groups[group]) >= 0; });
  auto arrange = [&](ArrayRef<unsigned> order) {
    loops.clear();
    parts.clear();
    SmallVector<AffineExpr> places(map.getNumDims(),
                                   getAffineConstantExpr(0, context));
    for (unsigned group : order) {
      parts.emplace_back();
      for (unsigned loop : groups[group]) {
        parts.back().push_back(std::ssize(loops));
        places[loop] = getAffineDimExpr(loops.size(), context);
        loops.push_back(loop);
      }
    }
    ownMap = map.replaceDimsAndSymbols(places, {}, loops.size(), 0);
    joinedMap =
        AffineMap::getMultiDimMapWithTargets(groups.size(), order, context);
  };
  // In the operand's own order, if a reshape is then enough.
  SmallVector<unsigned> own = present;
  std::ranges::sort(
      own, {}, [&](unsigned group) { return findLast(map, groups[group]); });
  arrange(own);
  if (!ownMap.isIdentity() || !mayKeepOrder)
    arrange(present);
}

static Value createMove(ImplicitLocOpBuilder &b, Value input,
                        ArrayRef<OpFoldResult> sizes,
                        ArrayRef<AffineMap> maps) {
  Value empty = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(input));
  return linalg::GenericOp::create(
             b, empty.getType(), input, empty, maps,
             SmallVector<utils::IteratorType>(maps[0].getNumDims(),
                                              utils::IteratorType::parallel),
             [](OpBuilder &b, Location loc, ValueRange x) {
               linalg::YieldOp::create(b, loc, x[0]);
             })
      .getResult(0);
}

Value Regrouped::join(ImplicitLocOpBuilder &b, Value tensor,
                      ArrayRef<OpFoldResult> sizes) {
  spread =
      ownMap.isIdentity()
          ? tensor
          : createMove(b, tensor,
                       llvm::map_to_vector(
                           loops, [&](unsigned loop) { return sizes[loop]; }),
                       {ownMap, b.getMultiDimIdentityMap(loops.size())});
  return parts.size() == loops.size()
             ? spread
             : tensor::CollapseShapeOp::create(b, spread, parts);
}

Value Regrouped::split(ImplicitLocOpBuilder &b, Value joined,
                       Value like) const {
  if (parts.size() != loops.size())
    joined = tensor::ExpandShapeOp::create(
        b, spread.getType(), joined, parts,
        tensor::getMixedSizes(b, b.getLoc(), spread));
  if (!ownMap.isIdentity())
    joined = createMove(b, joined, tensor::getMixedSizes(b, b.getLoc(), like),
                        {b.getMultiDimIdentityMap(loops.size()), ownMap});
  return b.createOrFold<tensor::CastOp>(like.getType(), joined);
}

static Operation *flattenProduct(RewriterBase &rewriter, Product product,
                                 DenseSet<Operation *> &erased, int scores) {
  // The batches, the rows, the columns, and K.
  SmallVector<Loops> groups;
  auto choose = [&](int side) {
    return scores < 0 ? chooseSide(product, side)
                      : chooseLongest(product, side, scores);
  };
  std::array sides = {choose(0), choose(1)};
  // A contraction's tile lies along the last loop of each side.
  bool areLast = sides[0].back() == product.sides[0].back() &&
                 sides[1].back() == product.sides[1].back();
  for (AffineExpr index : product.maps[2].getResults())
    if (unsigned loop = cast<AffineDimExpr>(index).getPosition();
        !llvm::is_contained(sides[0], loop) &&
        !llvm::is_contained(sides[1], loop))
      groups.push_back({loop});
  if (Contraction::matches(product.op) &&
      ((areLast && sides[0].size() + sides[1].size() == 2) ||
       product.op.hasPureBufferSemantics()))
    return product.op;
  llvm::append_range(groups, sides);
  Loops &depth = groups.emplace_back(product.depth);
  std::ranges::sort(depth, {}, [&](unsigned loop) {
    return std::pair(
        findLast(product.maps[std::max(product.windowed, 0)], loop), loop);
  });

  LinalgOp op = product.op = raiseToTensors(rewriter, product.op);
  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<OpFoldResult> sizes = std::get<1>(
      getOffsetsSizesAndStrides(op.createLoopRanges(b, op.getLoc())));
  SmallVector<Value> operands = op->getOperands();
  int64_t chunk = tile::kChunkBytes /
                  std::min(tile::getElementBytes(operands[0].getType()),
                           tile::getElementBytes(operands[1].getType()));
  if (product.windowed >= 0 &&
      !hasAlignedWindows(product, depth.back(), chunk)) {
    llvm::erase(depth, product.channels);
    depth.push_back(product.channels);
    padChannels(b, product, chunk, MutableArrayRef(operands).drop_back(),
                sizes[product.channels]);
  }

  SmallVector<Regrouped> regrouped;
  for (auto [operand, map] : llvm::zip(operands, product.maps))
    operand =
        regrouped.emplace_back(map, groups, areLast).join(b, operand, sizes);
  SmallVector<utils::IteratorType> loops(groups.size(),
                                         utils::IteratorType::parallel);
  loops.back() = utils::IteratorType::reduction;
  auto flat = linalg::GenericOp::create(
      b, operands[2].getType(), ArrayRef(operands).drop_back(), operands[2],
      llvm::map_to_vector(regrouped, std::mem_fn(&Regrouped::joinedMap)),
      loops);
  b.cloneRegionBefore(op->getRegion(0), flat.getRegion(),
                      flat.getRegion().end());
  Value init = op.getDpsInits()[0];
  rewriter.replaceUsesWithIf(op->getResult(0), init, [](OpOperand &use) {
    return isa<tensor::DimOp>(use.getOwner());
  });
  rewriter.replaceAllUsesWith(op->getResult(0),
                              regrouped[2].split(b, flat.getResult(0), init));
  rewriter.eraseOp(op);
  hoistEpilogueOverTransposes(
      rewriter, llvm::cantFail(Contraction::analyze(flat)), erased);
  return flat;
}

//===----------------------------------------------------------------------===//
// Ops that stand for several
//===----------------------------------------------------------------------===//

/// An op that computes just that result, from the inputs that it needs. Null if
/// it needs another's accumulator.
static linalg::GenericOp isolateResult(OpBuilder &b, linalg::GenericOp op,
                                       unsigned result) {
  Value next = op.getBody()->back().getOperand(result);
  SetVector<Operation *> needed;
  BackwardSliceOptions options(
      [&](Operation *inner) { return inner->getParentOp() == op; });
  options.inclusive = options.omitBlockArguments = true;
  (void)getBackwardSlice(next, &needed, options);
  auto operands = llvm::filter_to_vector(
      op.getOpOperandsMatchingBBargs(), [&](OpOperand *operand) {
        return llvm::any_of(
            op.getMatchingBlockArgument(operand).getUsers(),
            [&](Operation *user) { return needed.contains(user); });
      });
  if (operands.size() != 3 || operands[2] != op.getDpsInitOperand(result) ||
      op.isDpsInit(operands[1]))
    return {};
  return linalg::GenericOp::create(
      b, op.getLoc(), op.getResultTypes()[result],
      ValueRange{operands[0]->get(), operands[1]->get()}, operands[2]->get(),
      llvm::map_to_vector(operands,
                          [&](OpOperand *operand) {
                            return op.getMatchingIndexingMap(operand);
                          }),
      op.getIteratorTypesArray(),
      [&](OpBuilder &b, Location loc, ValueRange x) {
        IRMapping mapping;
        for (auto [operand, element] : llvm::zip(operands, x))
          mapping.map(op.getMatchingBlockArgument(operand), element);
        for (Operation *inner : needed)
          b.clone(*inner, mapping);
        linalg::YieldOp::create(b, loc, mapping.lookupOrDefault(next));
      });
}

/// Nothing, and no change, unless each result is a product.
static Ops separateProducts(RewriterBase &rewriter, linalg::GenericOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumReductionLoops() == 0 ||
      op.getNumDpsInputs() < 2 ||
      !llvm::all_of(llvm::make_pointer_range(*op.getBody()),
                    [](Operation *inner) { return isMemoryEffectFree(inner); }))
    return {};
  OpBuilder b(op);
  Ops products;
  for (unsigned result = 0; result < op.getNumResults(); ++result)
    if (linalg::GenericOp product = isolateResult(b, op, result))
      products.push_back(product);
  if (products.size() != op.getNumResults() ||
      !llvm::all_of(products, Product::matches)) {
    llvm::for_each(products, std::mem_fn(&Operation::erase));
    return {};
  }
  for (auto [result, product] : llvm::zip(op.getResults(), products))
    rewriter.replaceAllUsesWith(result, product->getResult(0));
  rewriter.eraseOp(op);
  return products;
}

static Ops decompose(RewriterBase &rewriter, linalg::SoftmaxOp op) {
  rewriter.setInsertionPoint(op);
  Operation *before = op->getPrevNode();
  rewriter.replaceAllUsesWith(op->getResults(),
                              *op.decomposeOperation(rewriter));
  Ops reductions;
  for (Operation *part = op->getPrevNode(); part != before;
       part = part->getPrevNode())
    if (auto linalgOp = dyn_cast<LinalgOp>(part);
        linalgOp && linalgOp.getNumReductionLoops() > 0)
      reductions.insert(reductions.begin(), part);
  rewriter.eraseOp(op);
  return reductions;
}

/// The plain product that stands for the op, or else the op.
static Operation *simplifyBody(RewriterBase &rewriter, LinalgOp op) {
  for (auto separate : {separateZeroPoints, separateInputs})
    if (LinalgOp product = separate(rewriter, op))
      return product;
  return op;
}

/// What `Prepare.h` does for the ops that were contractions from the start.
static Operation *narrowAgain(RewriterBase &rewriter, Operation *op,
                              DenseSet<Operation *> &erased) {
  std::optional<Contraction> contraction =
      llvm::expectedToOptional(Contraction::analyze(op));
  ImplicitLocOpBuilder b(op->getLoc(), op);
  std::optional<NarrowInputs> narrow =
      contraction ? buildNarrowInputs(b, *contraction, /*isScaled=*/false)
                  : std::nullopt;
  if (!narrow || llvm::equal(narrow->inputs, contraction->op.getDpsInputs()))
    return op;
  LinalgOp product =
      createProduct(b, contraction->op, narrow->inputs,
                    contraction->op.getIndexingMapsArray(), narrow->isUnsigned);
  rewriter.replaceAllUsesWith(op->getResults(), product->getResults());
  eraseIfDead(rewriter, op, erased);
  return product;
}

Ops flatten(RewriterBase &rewriter, Operation *op,
            DenseSet<Operation *> &erased, int scores) {
  if (llvm::errorToBool(checkCanTile(op)))
    return {op};
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return decompose(rewriter, softmax);
  Ops ops;
  if (auto generic = dyn_cast<linalg::GenericOp>(op);
      generic && generic.getNumResults() > 1)
    ops = separateProducts(rewriter, generic);
  if (ops.empty())
    ops = {op};
  for (Operation *&each : ops) {
    Operation *given = each;
    bool wasFlat = Contraction::matches(each);
    if (!wasFlat && !Product::matches(each))
      each = simplifyBody(rewriter, cast<LinalgOp>(each));
    std::optional<Product> product =
        llvm::expectedToOptional(Product::analyze(each));
    if (product)
      each = flattenProduct(rewriter, *product, erased, scores);
    if (!wasFlat && each != given && (!product || product->windowed < 0))
      each = narrowAgain(rewriter, each, erased);
  }
  return ops;
}

/// The contractions that have a softmax between them, each with the operand
/// that is on its side.
static DenseMap<Operation *, int> findScores(const Ops &ops) {
  DenseMap<Operation *, int> scores;
  for (Operation *first : llvm::make_filter_range(ops, Contraction::matches))
    for (LinalgOp second : online::findCandidates(first))
      if (online::hasPower(first, second)) {
        scores.try_emplace(first, 2);
        scores.try_emplace(second, 0);
      }
  return scores;
}

StepResult FlattenOp::apply(transform::TransformRewriter &rewriter,
                            transform::TransformResults &results,
                            transform::TransformState &state) {
  auto reduces = [](Operation *op) {
    auto linalgOp = dyn_cast<LinalgOp>(op);
    return isa<linalg::SoftmaxOp>(op) ||
           (linalgOp && linalgOp.getNumReductionLoops() > 0);
  };
  Ops ops = llvm::filter_to_vector(state.getPayloadOps(getTarget()), reduces);
  DenseMap<Operation *, int> scores = findScores(ops);
  // Only elementwise ops are erased on the way.
  DenseSet<Operation *> erased;
  Ops flattened;
  for (Operation *op : ops)
    flattened.append(flatten(rewriter, op, erased, scores.lookup_or(op, -1)));
  results.set(cast<OpResult>(getFlattened()), flattened);
  return StepResult::success();
}

} // namespace heddle
