#include "transforms/online/Emitter.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;

Emitter::Emitter(ImplicitLocOpBuilder &b, Plan &plan,
                 ArrayRef<OpFoldResult> extents)
    : offsets(extents.size() + 1, b.getIndexAttr(0)), sizes(extents),
      full(plan.full), narrow(plan.narrow), b(b), plan(plan),
      formulas(plan.formulas), extents(extents) {
  sizes.emplace_back();
  this->extents.emplace_back();
}

static SmallVector<unsigned> getLoops(ArrayRef<AffineExpr> at) {
  SetVector<unsigned> loops;
  for (AffineExpr index : at)
    index.walk([&](AffineExpr part) {
      if (auto loop = dyn_cast<AffineDimExpr>(part))
        loops.insert(loop.getPosition());
    });
  return loops.takeVector();
}

Piece Emitter::createEmpty(const Coordinates &at, Type type) {
  auto shape = llvm::map_to_vector(at, [&](AffineExpr index) -> OpFoldResult {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop ? sizes[loop.getPosition()] : b.getIndexAttr(1);
  });
  return {tensor::EmptyOp::create(b, shape, type), at};
}

/// Its loops are those of the result, and then those that it reduces.
Piece Emitter::createGeneric(ArrayRef<Piece> inputs, const Piece &init,
                             BodyFn body) {
  Coordinates all = init.at;
  for (const Piece &input : inputs)
    all.append(input.at);
  SmallVector<unsigned> loops = getLoops(all);
  DenseMap<AffineExpr, AffineExpr> dims;
  SmallVector<utils::IteratorType> kinds;
  for (unsigned loop : loops) {
    dims[b.getAffineDimExpr(loop)] = b.getAffineDimExpr(kinds.size());
    kinds.push_back(llvm::is_contained(getLoops(init.at), loop)
                        ? utils::IteratorType::parallel
                        : utils::IteratorType::reduction);
  }
  SmallVector<Coordinates> indices;
  for (const Piece &piece : llvm::concat<const Piece>(inputs, ArrayRef(init)))
    indices.push_back(llvm::map_to_vector(
        piece.at, [&](AffineExpr index) { return index.replace(dims); }));
  // A result has no more dimensions than its op has loops.
  for (AffineExpr &index : indices.back())
    if (index == 0 && kinds.size() < init.at.size()) {
      index = b.getAffineDimExpr(kinds.size());
      kinds.push_back(utils::IteratorType::parallel);
    }
  auto maps = llvm::map_to_vector(indices, [&](const Coordinates &at) {
    return AffineMap::get(kinds.size(), 0, at, b.getContext());
  });
  auto op = linalg::GenericOp::create(
      b, init.tensor.getType(),
      llvm::map_to_vector(inputs, std::mem_fn(&Piece::tensor)), init.tensor,
      maps, kinds, [&](OpBuilder &, Location, ValueRange elements) {
        linalg::YieldOp::create(b, body(elements, loops));
      });
  return {op.getResult(0), init.at};
}

/// A tensor with a dimension for each loop that the read depends on. It only
/// says where the elements are, and no kernel stores it.
Read Emitter::createView(const Read &read) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(plan.top);
  SmallVector<unsigned> loops = getLoops(read.at);
  Coordinates at;
  SmallVector<OpFoldResult> shape;
  for (unsigned loop : loops) {
    at.push_back(b.getAffineDimExpr(loop));
    shape.push_back(extents[loop]);
  }
  Value empty =
      tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(read.source));
  return {createGeneric(Piece{read.source, read.at}, {empty, at},
                        [](ValueRange x, ArrayRef<unsigned>) { return x[0]; })
              .tensor,
          at};
}

Piece Emitter::fetch(const Read &given) {
  bool isPlain = AffineMap::get(sizes.size(), 0, given.at, b.getContext())
                     .isProjectedPermutation(/*allowZeroInResults=*/true);
  Read read = isPlain ? given : createView(given);
  SmallVector<Range> ranges;
  SmallVector<OpFoldResult> shape;
  Piece piece = {read.source, {}};
  for (AffineExpr index : read.at) {
    OpFoldResult zero = b.getIndexAttr(0), one = b.getIndexAttr(1);
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (!loop) {
      ranges.push_back({zero, one, one});
      continue;
    }
    // What a piece's adapter cuts, it gets whole.
    unsigned position = loop.getPosition();
    shape.push_back((adaptPiece ? extents : sizes)[position]);
    ranges.push_back({offsets[position], shape.back(), one});
    piece.at.push_back(index);
  }
  if (!adaptPiece || piece.at.size() != read.at.size()) {
    auto [starts, lengths, strides] = getOffsetsSizesAndStrides(ranges);
    piece.tensor = tensor::ExtractSliceOp::create(
        b,
        RankedTensorType::get(decomposeMixedValues(shape).first,
                              getElementTypeOrSelf(read.source)),
        read.source, starts, lengths, strides);
  }
  return adaptPiece ? adaptPiece(piece) : piece;
}

Piece Emitter::multiply(LinalgOp like, bool isSwapped, const Piece &lhs,
                        const Piece &rhs, const Piece &init) {
  return createGeneric({lhs, rhs}, init, [&](ValueRange x, ArrayRef<unsigned>) {
    IRMapping mapping;
    mapping.map(like.getBlock()->getArguments(),
                ValueRange({x[isSwapped], x[!isSwapped], x[2]}));
    for (Operation &op : like.getBlock()->without_terminator())
      b.clone(op, mapping);
    return mapping.lookup(like.getBlock()->back().getOperand(0));
  });
}

Piece Emitter::emitProduct(const Product &product, Location loc) {
  Location outer = b.getLoc();
  b.setLoc(loc);
  size_t depth = plan.indices.extents.size();
  const Read &first = product.inputs[0];
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(plan.top);
    sizes[depth] = extents[depth] = tensor::getMixedSize(
        b, loc, first.source,
        llvm::find(first.at, b.getAffineDimExpr(depth)) - first.at.begin());
  }
  Piece lhs = fetch(first), rhs = fetch(product.inputs[1]);
  Piece result = multiply(cast<LinalgOp>(product.op), product.isSwapped, lhs,
                          rhs, emit(product.start, full));
  products.push_back(result.tensor.getDefiningOp());
  b.setLoc(outer);
  return result;
}

/// Whether it follows from running values alone, and so is the same along a
/// row.
bool Emitter::isNarrow(Value formula) const {
  SmallVector<Value> inputs = formulas.findInputs(formula);
  return !formulas.varies(formula) && llvm::any_of(inputs, [&](Value input) {
    return formulas.get<Given>(input);
  }) && llvm::all_of(inputs, [&](Value input) {
    const auto *read = formulas.get<Read>(input);
    const auto *position = formulas.get<Position>(input);
    Coordinates at = read ? read->at : bound.lookup(input).at;
    if (position)
      at.push_back(b.getAffineDimExpr(position->loop));
    return llvm::all_of(getLoops(at), [&](unsigned loop) {
      return llvm::is_contained(getLoops(narrow), loop);
    });
  });
}

/// The parts of the formula that are tensors, which it makes where need be.
void Emitter::findPieces(Value formula, bool hoistsNarrow,
                         SetVector<Value> &pieces, DenseSet<Value> &seen) {
  if (!seen.insert(formula).second)
    return;
  Operation *op = formula.getDefiningOp();
  const auto *read = formulas.get<Read>(formula);
  if (!bound.contains(formula)) {
    if (const auto *product = formulas.get<Product>(formula))
      bind(formula, emitProduct(*product, formula.getLoc()));
    else if (read && read->source.getType() != formula.getType())
      bind(formula, fetch(*read));
    else if (op && hoistsNarrow && isNarrow(formula))
      emit(formula, narrow);
  }
  if (bound.contains(formula))
    pieces.insert(formula);
  else if (op)
    for (Value operand : op->getOperands())
      findPieces(operand, hoistsNarrow, pieces, seen);
}

/// The formula, or with an `update` its combination with the initial value.
Piece Emitter::evaluate(Value formula, const SetVector<Value> &names,
                        const Piece &init,
                        std::optional<OperationName> update) {
  auto body = [&](ValueRange elements, ArrayRef<unsigned> loops) -> Value {
    auto getIndex = [&](unsigned loop) -> Value {
      const unsigned *own = llvm::find(loops, loop);
      OpFoldResult index = b.getIndexAttr(0);
      if (own != loops.end())
        index = linalg::IndexOp::create(b, own - loops.begin()).getResult();
      return affine::makeComposedAffineApply(
          b, b.getLoc(), b.getAffineDimExpr(0) + b.getAffineDimExpr(1),
          {index, offsets[loop]});
    };
    IRMapping mapping;
    mapping.map(names, elements);
    std::function<void(Value)> visit = [&](Value value) {
      if (mapping.contains(value))
        return;
      if (const auto *read = formulas.get<Read>(value))
        return mapping.map(value, read->source);
      if (const auto *position = formulas.get<Position>(value))
        return mapping.map(value,
                           getPosition && position->loop == formulas.along
                               ? getPosition(getIndex)
                               : getIndex(position->loop));
      if (formulas.get<Length>(value))
        return mapping.map(value, getValueOrCreateConstantIndexOp(
                                      b, b.getLoc(), extents[formulas.along]));
      llvm::for_each(value.getDefiningOp()->getOperands(), visit);
      b.clone(*value.getDefiningOp(), mapping);
    };
    visit(formula);
    Value result = mapping.lookup(formula);
    if (!update)
      return result;
    return b
        .OpBuilder::create(b.getLoc(), update->getIdentifier(),
                           {result, elements.back()}, result.getType())
        ->getResult(0);
  };
  return createGeneric(
      llvm::map_to_vector(names, [&](Value name) { return bound[name]; }), init,
      body);
}

Piece Emitter::emit(Value formula, const Coordinates &at) {
  if (Operation *op = formula.getDefiningOp<arith::ConstantOp>())
    return {linalg::FillOp::create(b, b.clone(*op)->getResult(0),
                                   createEmpty(at, formula.getType()).tensor)
                .getResult(0),
            at};
  SetVector<Value> names;
  DenseSet<Value> seen;
  findPieces(formula, /*hoistsNarrow=*/at != narrow, names, seen);
  if (bound.contains(formula) && bound[formula].at == at)
    return bound[formula];
  Piece piece = evaluate(formula, names, createEmpty(at, formula.getType()),
                         std::nullopt);
  bound.try_emplace(formula, piece);
  return piece;
}

Piece Emitter::fold(OperationName update, Value formula, const Piece &init) {
  SetVector<Value> names;
  DenseSet<Value> seen;
  findPieces(formula, /*hoistsNarrow=*/false, names, seen);
  return evaluate(formula, names, init, update);
}

Piece Emitter::fold(OperationName update, const Piece &terms,
                    const Piece &init) {
  Value name = formulas.add(Given(), getElementTypeOrSelf(terms.tensor));
  bind(name, terms);
  return fold(update, name, init);
}

Value Emitter::reshape(Value tensor, const Plan::Export &like) {
  auto from = cast<RankedTensorType>(tensor.getType()),
       to = cast<RankedTensorType>(like.tensor.getType());
  if (from == to)
    return tensor;
  auto joinAll = [](int64_t rank) {
    return SmallVector<ReassociationIndices>(
        rank > 0, llvm::to_vector<2>(llvm::seq(rank)));
  };
  auto flatten = [&](RankedTensorType type) {
    return type.clone(type.hasStaticShape() ? type.getNumElements()
                                            : ShapedType::kDynamic);
  };
  if (from.getRank() > 1)
    tensor =
        tensor::CollapseShapeOp::create(b, tensor, joinAll(from.getRank()));
  else if (from.getRank() == 0)
    tensor =
        tensor::ExpandShapeOp::create(b, flatten(from), tensor, joinAll(0));
  tensor = b.createOrFold<tensor::CastOp>(flatten(to), tensor);
  if (to.getRank() == 0)
    return tensor::CollapseShapeOp::create(b, to, tensor, joinAll(0));
  if (to.getRank() == 1)
    return tensor;
  // The export's own op may come later, so its sizes come from its indices. A
  // dynamic one is that of a loop, or the first part of that.
  ArrayRef loops = ArrayRef(extents).take_front(plan.indices.extents.size());
  SmallVector<OpFoldResult> shape;
  for (auto [size, index] : llvm::zip(to.getShape(), like.at)) {
    if (ShapedType::isStatic(size)) {
      shape.push_back(b.getIndexAttr(size));
      continue;
    }
    shape.push_back(affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), AffineMap::get(loops.size(), 0, index), loops));
  }
  return tensor::ExpandShapeOp::create(b, to, tensor, joinAll(to.getRank()),
                                       shape);
}

} // namespace heddle::online
