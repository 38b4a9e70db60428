#include "verify/reference/Adjustments.h"

#include "support/Error.h"
#include "verify/reference/Dataflow.h"
#include "verify/reference/Samples.h"
#include "verify/reference/ScalarOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

using namespace mlir;
using heddle::runtime::Adjustment;
using linalg::LinalgOp;

namespace heddle::reference {
namespace {

bool holdsIntegers(Value value) {
  return getElementTypeOrSelf(value).isIntOrIndex();
}

/// Whether a value has the elements of its source, moved or converted.
bool isMoved(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<LinalgOp>(op))
    return !isReduction(op);
  return isa<arith::ExtFOp, arith::TruncFOp, func::CallOp>(op) ||
         isa_and_present<tensor::TensorDialect, memref::MemRefDialect>(
             op->getDialect());
}

/// The operands that must be in some range for the op to succeed.
ValueRange getGuardedOperands(Operation *op) {
  if (isa<cf::AssertOp>(op))
    return op->getOperands();
  if (isa<tensor::ExtractOp, memref::LoadOp, tensor::ExtractSliceOp,
          memref::SubViewOp>(op))
    return op->getOperands().drop_front();
  if (isa<tensor::InsertOp, memref::StoreOp, tensor::InsertSliceOp>(op))
    return op->getOperands().drop_front(2);
  return {};
}

class Fitter {
public:
  Fitter(func::FuncOp function, ArrayRef<ArrayType> types,
         ArrayRef<LazyTensor> given)
      : function(function), types(types), given(given) {}

  std::vector<Adjustment> run() {
    function->getParentOp()->walk([&](Operation *op) { findIndices(op); });
    fitIndices();
    fitLengths();
    if (function
            .walk([](LinalgOp op) {
              return WalkResult(failure(isReduction(op)));
            })
            .wasInterrupted())
      function.walk([&](Operation *op) { keepPositive(op); });
    function.walk([&](cf::AssertOp op) { fitComparison(op); });
    if (chainsReductions(function))
      succeeds([&](Operation *op, Lookup lookup, Rebind) {
        if (isReduction(op))
          shrinkWeights(cast<LinalgOp>(op), lookup);
      });

    std::vector<Adjustment> all;
    for (auto [input, adjustment] : adjustments) {
      adjustment.input = input;
      all.push_back(adjustment);
    }
    return all;
  }

  std::map<int, double> findDensities() {
    std::map<int, double> densities;
    for (const Adjustment &adjustment : run())
      if (adjustment.range)
        densities[adjustment.input] = 1;
    succeeds([&](Operation *op, Lookup lookup, Rebind) {
      if (isReduction(op) && cast<LinalgOp>(op).getNumDpsInputs() == 2)
        thinFactor(cast<LinalgOp>(op), lookup, densities);
    });
    std::erase_if(densities, [](auto entry) { return entry.second >= 1; });
    return densities;
  }

private:
  SmallVector<int> getRandomInputs(const SetVector<Value> &values) {
    SmallVector<int> inputs;
    for (BlockArgument argument :
         function.getArguments().drop_front(given.size()))
      if (values.contains(argument))
        inputs.push_back(argument.getArgNumber());
    return inputs;
  }

  /// Traces the function with each index input full of its value in `indices`,
  /// and each other random input full of ones.
  bool succeeds(Observer observer) {
    SmallVector<LazyTensor> arguments(given);
    for (int input : llvm::seq<int>(given.size(), types.size()))
      arguments.push_back(LazyTensor::splat(
          types[input].shape, indices.contains(input) ? indices[input] : 1));
    Work work;
    try {
      trace(function, arguments, {}, work, observer);
      return true;
    } catch (const runtime::Error &) {
      return false;
    }
  }

  /// An index that depends on floats costs a whole model to compute, and no
  /// range of an input decides it.
  void findIndices(Operation *op) {
    SetVector<Value> sources;
    for (Value operand : getGuardedOperands(op))
      sources.insert_range(findSources(operand, holdsIntegers));
    if (!llvm::all_of(sources, holdsIntegers))
      return;
    for (int input : getRandomInputs(sources)) {
      indices[input] = 0;
      guarded.insert(op);
    }
  }

  /// A trace runs the ops outside bodies by itself. Those in a body are tried
  /// at the corners of its loops, where an index that grows with them is
  /// furthest out.
  bool areIndicesValid() {
    return succeeds([&](Operation *op, Lookup lookup, Rebind) {
      auto structured = dyn_cast<LinalgOp>(op);
      if (!structured)
        return;
      Point sizes = getLoopSizes(structured, lookup);
      if (llvm::is_contained(sizes, 0))
        return;
      for (Operation &inner : *structured.getBlock())
        if (guarded.contains(&inner))
          tryAtCorners(structured, &inner, sizes, lookup);
    });
  }

  static void tryAtCorners(LinalgOp op, Operation *inner, PointRef sizes,
                           Lookup lookup) {
    SmallVector<Formula, 0> formulas;
    for (Value operand : getGuardedOperands(inner))
      formulas.emplace_back(op, operand, lookup);
    SmallVector<Interval> accumulators(op.getNumDpsInits());
    for (int64_t corner : chooseSamples(sizes.vec(), kCorners)) {
      auto values = llvm::map_to_vector(formulas, [&](Formula &formula) {
        return formula.evaluate(getPoint(sizes, corner), accumulators);
      });
      if (!isa<cf::AssertOp>(inner))
        gather(inner,
               LazyTensor::splat(lookup(inner->getOperand(0)).getShape(), 0),
               values);
      else if (values.front().high == 0)
        throw runtime::Error("an assertion fails");
    }
  }

  /// Moves `inputs` together from their valid value towards `limit`, as far as
  /// they stay valid.
  void stretch(ArrayRef<int> inputs, int64_t limit) {
    int64_t valid = indices[inputs.front()];
    int64_t direction = limit < valid ? -1 : 1;
    auto moveTo = [&](int64_t value) {
      for (int input : inputs)
        indices[input] = value;
    };
    bool isGrowing = true;
    for (int64_t step = 1; step > 0; step = isGrowing ? step * 2 : step / 2) {
      moveTo(valid + direction * step);
      if (step <= std::abs(limit - valid) && areIndicesValid())
        valid += direction * step;
      else
        isGrowing = false;
    }
    moveTo(valid);
  }

  /// No index needs to exceed the largest input.
  int64_t getLimit(int input) {
    int64_t most = 2;
    for (const ArrayType &type : types)
      most = std::max(most, runtime::countElements(type.shape));
    int width = getIntegerWidth(function.getArgumentTypes()[input]);
    return std::min(most, width == 1 ? 1 : llvm::maxIntN(width));
  }

  void fitIndices() {
    auto inputs = llvm::to_vector(llvm::make_first_range(indices));
    if (inputs.empty())
      return;
    // A length, of which 1 is subtracted, does not start at 0.
    if (!areIndicesValid()) {
      llvm::fill(llvm::make_second_range(indices), 1);
      if (!areIndicesValid())
        return;
    }
    std::map<int, int64_t> lowest;
    int64_t commonLimit = INT64_MAX;
    for (int input : inputs) {
      int64_t start = indices[input];
      stretch(input, 0);
      lowest[input] = std::exchange(indices[input], start);
      commonLimit = std::min(commonLimit, getLimit(input));
    }
    // Together first, so that one term of a sum does not take all its room.
    stretch(inputs, commonLimit);
    for (int input : inputs) {
      stretch(input, getLimit(input));
      if (!takesAnyValue(input))
        adjustments[input].range = {lowest[input], indices[input]};
    }
  }

  /// As an index does that is clamped or masked.
  bool takesAnyValue(int input) {
    if (indices[input] < getLimit(input))
      return false;
    llvm::SaveAndRestore negative(indices[input], int64_t(INT8_MIN));
    return areIndicesValid();
  }

  /// An integer input that a loop's index is compared with, as in a mask, is a
  /// length. Small integers would leave next to nothing of that loop.
  void fitLengths() {
    SmallVector<std::pair<int, linalg::IndexOp>> lengths;
    function.walk([&](arith::CmpIOp test) {
      SetVector<Value> sources = findSources(test, holdsIntegers);
      for (int input : getRandomInputs(sources))
        for (Value source : sources)
          if (auto index = source.getDefiningOp<linalg::IndexOp>();
              index && !indices.contains(input) &&
              holdsIntegers(function.getArgument(input)) &&
              getIntegerWidth(function.getArgumentTypes()[input]) >= 32)
            lengths.emplace_back(input, index);
    });
    if (lengths.empty())
      return;
    succeeds([&](Operation *op, Lookup lookup, Rebind) {
      for (auto [input, index] : lengths)
        if (index->getParentOp() == op) {
          auto &range = adjustments[input].range;
          range = {1, std::max(range ? range->back() : 1,
                               getLoopSizes(cast<LinalgOp>(op),
                                            lookup)[index.getDim()])};
        }
    });
  }

  void keepPositive(Operation *op) {
    if (!isa<math::SqrtOp, math::RsqrtOp, math::LogOp, math::Log2Op,
             math::Log10Op, math::Log1pOp, arith::DivFOp>(op))
      return;
    auto passes = [](Value value) {
      return isMoved(value) || value.getDefiningOp<arith::AddFOp>();
    };
    for (int input :
         getRandomInputs(findSources(op->getOperands().back(), passes)))
      adjustments[input].range = {1, 2};
  }

  /// For an assertion that compares an input of floats with a constant.
  void fitComparison(cf::AssertOp op) {
    auto test = op.getArg().getDefiningOp<arith::CmpFOp>();
    APFloat limit(0.0);
    if (!test || !matchPattern(test.getRhs(), m_ConstantFloat(&limit)))
      return;
    auto holdsAt = [&](int64_t number) {
      APFloat value(limit.getSemantics());
      value.convertFromAPInt(APInt(64, number, /*isSigned=*/true),
                             /*IsSigned=*/true, APFloat::rmNearestTiesToEven);
      return arith::applyCmpPredicate(test.getPredicate(), value, limit);
    };
    auto near = int64_t(std::clamp(limit.convertToDouble(), -1e6, 1e6));
    if (!llvm::all_of(llvm::seq<int64_t>(-8, 9), holdsAt))
      for (int input : getRandomInputs(findSources(test.getLhs(), isMoved)))
        adjustments[input].range = holdsAt(near + 1)
                                       ? std::array{near + 1, near + 4}
                                       : std::array{near - 4, near - 1};
  }

  /// A weight is a factor that comes straight from an input, in a product with
  /// no batch. Small integers have a variance of 2.
  void shrinkWeights(LinalgOp op, Lookup lookup) {
    if (op.getNumDpsInputs() != 2)
      return;
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    double terms = 1;
    for (auto [loop, size] : llvm::enumerate(getLoopSizes(op, lookup))) {
      if (!maps.back().isFunctionOfDim(loop))
        terms *= std::max<int64_t>(size, 1);
      else if (maps[0].isFunctionOfDim(loop) && maps[1].isFunctionOfDim(loop))
        return;
    }
    for (Value factor : llvm::reverse(op.getDpsInputs()))
      for (int input : getRandomInputs(findSources(factor, isMoved))) {
        runtime::ElementType type = types[input].element;
        if (!runtime::isFloat(type) || runtime::getByteWidth(type) == 1)
          continue;
        adjustments[input].exponent = -std::lround(std::log2(2 * terms) / 2);
        return;
      }
  }

  /// Leaves the first factor that comes straight from an input a few terms for
  /// each sum, and a few elements at each place along the sum.
  void thinFactor(LinalgOp op, Lookup lookup,
                  std::map<int, double> &densities) {
    constexpr double kFew = 8;
    Point sizes = getLoopSizes(op, lookup);
    for (OpOperand *factor : op.getDpsInputOperands()) {
      SetVector<Value> sources = findSources(factor->get(), isMoved);
      SmallVector<int> inputs = getRandomInputs(sources);
      // An f8E8M0FNU has no zero to be thinned with.
      if (inputs.size() != 1 || !llvm::all_of(sources, isMoved) ||
          types[inputs[0]].element == runtime::ElementType::F8E8M0FNU)
        continue;
      double terms = 1, sums = 1;
      for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
        if (op.getMatchingIndexingMap(factor).isFunctionOfDim(loop))
          (kind == utils::IteratorType::reduction ? terms : sums) *=
              sizes[loop];
      double &density = densities[inputs[0]];
      density = std::max(density, kFew / std::min(terms, sums));
      return;
    }
  }

  static constexpr int64_t kCorners = 32;

  func::FuncOp function;
  ArrayRef<ArrayType> types;
  ArrayRef<LazyTensor> given;
  /// The inputs that index something, each with the value being tried.
  std::map<int, int64_t> indices;
  /// The accesses and assertions that those reach.
  DenseSet<Operation *> guarded;
  std::map<int, Adjustment> adjustments;
};

} // namespace

std::vector<Adjustment> findAdjustments(func::FuncOp function,
                                        ArrayRef<ArrayType> types,
                                        ArrayRef<LazyTensor> given) {
  return Fitter(function, types, given).run();
}

std::map<int, double> findDensities(func::FuncOp function,
                                    ArrayRef<ArrayType> types,
                                    ArrayRef<LazyTensor> given) {
  return Fitter(function, types, given).findDensities();
}

} // namespace heddle::reference
