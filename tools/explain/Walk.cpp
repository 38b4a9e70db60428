#include "tools/explain/Walk.h"

#include "gpu/threads/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::explain {

BlockWalk::BlockWalk(KernelOp kernel, const Target &target,
                     ArrayRef<int64_t> symbols, int64_t blocks)
    : kernel(kernel), target(target), blocks(blocks), symbols(symbols) {
  for (CoordsOp coords : collect<CoordsOp>(kernel))
    expand(coords);
}

/// Has a kernel lowered that holds just a copy of the op, and takes its body.
void BlockWalk::expand(CoordsOp coords) {
  OpBuilder b(coords);
  KernelOp scratch = b.cloneWithoutRegions(kernel);
  Block *body = b.createBlock(&scratch.getRegion());
  auto end =
      YieldOp::create(b, coords.getLoc(), b.clone(*coords)->getResults());
  if (succeeded(distribute(scratch, target)))
    for (auto [coord, value] : llvm::zip(coords.getCoords(), end.getValues()))
      expansions[coord] = value;
  end.erase();
  coords->getBlock()->getOperations().splice(coords->getIterator(),
                                             body->getOperations());
  scratch.erase();
}

bool BlockWalk::isOverTiles(Operation *loop) {
  return !loop->getRegion(0).getOps<CoordsOp>().empty();
}

int64_t BlockWalk::get(Value index) const {
  auto value = dyn_cast_if_present<IntegerAttr>(values.lookup(index));
  return value ? value.getValue().getSExtValue() : 0;
}

int64_t BlockWalk::get(AffineExpr expr) const {
  return getConstant(expr.replaceSymbols(
                         getAffineConstantExprs(symbols, expr.getContext())))
      .value_or(0);
}

Coord BlockWalk::getSize(ViewAttr view) const {
  return {get(view.getTileSize(kRows)), get(view.getTileSize(kColumns))};
}

void BlockWalk::set(Value index, int64_t value) {
  values[index] = IntegerAttr::get(index.getType(), value);
}

void BlockWalk::fold(Operation *op) {
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return values.lookup(operand); });
  SmallVector<OpFoldResult, 1> results;
  Attribute value;
  if (!llvm::is_contained(operands, Attribute()) &&
      succeeded(op->fold(operands, results)) && !results.empty())
    value = isa<Value>(results[0]) ? values.lookup(cast<Value>(results[0]))
                                   : cast<Attribute>(results[0]);
  values[op->getResult(0)] = value;
}

void BlockWalk::runLoop(Operation *op) {
  auto loop = cast<scf::ForOp>(op);
  visit(loop);
  int64_t first = get(loop.getLowerBound()), step = get(loop.getStep());
  int64_t all =
      step <= 0
          ? 0
          : llvm::divideCeilSigned(get(loop.getUpperBound()) - first, step);
  int64_t teams = role == kProducer ? 1 : kernel.getTeams();
  int64_t taken = std::min(
      all, isOverTiles(loop) ? llvm::divideCeilSigned(limits.tiles, teams)
                             : limits.steps);
  for (int64_t turn = 0; turn < taken; ++turn) {
    llvm::SaveAndRestore scaled(weight, weight * all / taken);
    set(loop.getInductionVar(), first + turn * step);
    run(*loop.getBody());
  }
}

void BlockWalk::runRoles(RolesOp roles) {
  llvm::SaveAndRestore producer(role, kProducer);
  run(roles.getProducer().front());
  for (role = 0; role < int(kernel.getTeams()); ++role)
    run(roles.getConsumer().front());
}

void BlockWalk::run(Block &body) {
  for (Operation &op : body)
    TypeSwitch<Operation *>(&op)
        .Case([&](gpu::BlockIdOp id) { set(id, block); })
        .Case([&](gpu::GridDimOp size) { set(size, blocks); })
        .Case([&](gpu::SubgroupIdOp warp) {
          set(warp, role * int64_t(kernel.getThreads()) / target.warpSize);
        })
        .Case([&](ParameterOp parameter) {
          if (auto symbol = dyn_cast<SymbolAttr>(parameter.getWhat()))
            set(parameter, symbols[symbol.getPosition()]);
        })
        .Case([&](CoordsOp coords) {
          for (Value coord : coords.getCoords())
            set(coord, get(expansions.lookup(coord)));
          visit(coords);
        })
        .Case([&](scf::ForOp loop) { runLoop(loop); })
        .Case([&](RolesOp roles) { runRoles(roles); })
        .Case([&](scf::IfOp branch) {
          if (Block *taken = get(branch.getCondition()) ? branch.thenBlock()
                                                        : branch.elseBlock())
            run(*taken);
        })
        .Default([&](Operation *other) {
          if (isa<TileDialect>(other->getDialect()))
            visit(other);
          else if (other->getNumResults() == 1)
            fold(other);
        });
}

void BlockWalk::run(int64_t number, Limits most,
                    function_ref<void(Operation *)> visitor) {
  block = number;
  limits = most;
  visit = visitor;
  run(*kernel.getBody());
}

} // namespace heddle::explain
