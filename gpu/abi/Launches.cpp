#include "gpu/abi/Launches.h"

#include "gpu/abi/Arguments.h"
#include "gpu/ir/Tile.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using runtime::Expr;

/// Both vendors allow at least this many blocks along x.
static constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

Expr translate(AffineExpr expr, ArrayRef<Expr> symbols) {
  if (std::optional<int64_t> constant = getConstant(expr))
    return *constant;
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  auto op = expr.getKind() == AffineExprKind::Add        ? Expr::Op::Add
            : expr.getKind() == AffineExprKind::Mul      ? Expr::Op::Mul
            : expr.getKind() == AffineExprKind::Mod      ? Expr::Op::Mod
            : expr.getKind() == AffineExprKind::FloorDiv ? Expr::Op::FloorDiv
                                                         : Expr::Op::CeilDiv;
  return {op, translate(binary.getLHS(), symbols),
          translate(binary.getRHS(), symbols)};
}

SmallVector<Expr> withDerivedSymbols(ArrayRef<Expr> given,
                                     const SizeAlgebra &algebra) {
  // In the order of `SizeAlgebra::Op`.
  using enum Expr::Op;
  constexpr Expr::Op kOps[] = {Add, FloorDiv, CeilDiv, Mod,
                               Min, Max,      Equal,   AtMost};
  SmallVector<Expr> symbols(given);
  for (auto [op, lhs, rhs] : algebra.getDefinitions())
    symbols.push_back(
        {kOps[int(op)], translate(lhs, symbols), translate(rhs, symbols)});
  return symbols;
}

/// A size of 0 makes no valid descriptor, though it is never used.
static runtime::TensorMapParameter describe(TensorMapAttr map,
                                            ArrayRef<Expr> symbols) {
  ViewAttr view = map.getView();
  runtime::TensorMapParameter parameter;
  parameter.buffer = int(view.getBuffer());
  parameter.offset = translate(view.getOffset().getResult(0), symbols);
  parameter.swizzleBytes = map.getSwizzleBytes();
  parameter.tf32 = view.getElementType().isTF32();
  parameter.box = {map.getBoxRunLength(), map.getBoxRuns()};
  parameter.box.resize(view.getRank(), 1);

  auto order = llvm::to_vector(llvm::reverse(llvm::seq(view.getRank())));
  if (view.getMinorDim() == kRows)
    std::swap(order[0], order[1]);
  for (unsigned dim : order) {
    parameter.sizes.emplace_back(
        Expr::Op::Max, translate(view.getSizes().getResult(dim), symbols), 1);
    AffineExpr stride = view.getStrides().getResult(dim) *
                        getElementBytes(view.getElementType());
    if (dim != order[0])
      parameter.strides.emplace_back(Expr::Op::Max, translate(stride, symbols),
                                     kChunkBytes);
  }
  return parameter;
}

static runtime::Kernel describe(StringRef name, LaunchAttr launch,
                                ArrayRef<Expr> symbols) {
  runtime::Kernel kernel;
  kernel.name = name;
  Expr clusters = translate(launch.getClusters().getResult(0), symbols);
  for (AffineExpr limit : launch.getClusters().getResults().drop_front())
    clusters = {Expr::Op::Min, clusters, translate(limit, symbols)};
  kernel.grid[0] =
      launch.getClusterBlocks() == 1
          ? clusters
          : Expr(Expr::Op::Mul, clusters, launch.getClusterBlocks());
  kernel.block[0] = launch.getThreads();
  kernel.cluster[0] = launch.getClusterBlocks();
  kernel.overlaps = launch.getOverlaps();
  kernel.sharedBytes = launch.getSharedBytes();
  for (Attribute what : launch.getParameters()) {
    if (auto pointer = dyn_cast<PointerAttr>(what))
      kernel.parameters.emplace_back(
          runtime::PointerParameter{int(pointer.getBuffer())});
    else if (auto symbol = dyn_cast<SymbolAttr>(what))
      kernel.parameters.emplace_back(
          runtime::ScalarParameter{symbols[symbol.getPosition()]});
    else
      kernel.parameters.emplace_back(
          describe(cast<TensorMapAttr>(what), symbols));
  }
  return kernel;
}

/// A constant's elements as they lie in memory.
static FailureOr<std::string> getBytes(BufferOp op) {
  int64_t width = getElementBytes(op.getElementType());
  ElementsAttr value = *op.getValue();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    ArrayRef<char> data = resource.getData();
    if (int64_t(data.size()) != value.getNumElements() * width)
      return emitError(op.getLoc())
             << "this constant needs " << value.getNumElements() * width
             << " bytes, but its resource has " << data.size();
    return std::string(data.begin(), data.end());
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
  if (!dense)
    return emitError(op.getLoc(), "a constant must be dense or dense_resource");
  if (op.getElementType().isInteger(1))
    return std::string(dense.value_begin<bool>(), dense.value_end<bool>());
  std::string bytes;
  for (int64_t i = dense.isSplat() ? dense.getNumElements() : 1; i > 0; --i)
    bytes.append(dense.getRawData().begin(), dense.getRawData().end());
  return bytes;
}

static LogicalResult addBuffer(BufferOp op, ArrayRef<Expr> symbols,
                               runtime::Bundle &bundle) {
  std::optional<runtime::ElementType> type = getBufferType(op.getElementType());
  if (!type)
    return emitError(op.getLoc())
           << "no buffer can hold elements of type " << op.getElementType();
  using Role = runtime::Buffer::Role;
  runtime::Buffer &buffer = bundle.manifest.buffers.emplace_back();
  buffer.name =
      (op.getValue() ? "constant" : "scratch") + std::to_string(op.getBuffer());
  buffer.role = op.getValue() ? Role::Constant : Role::Scratch;
  buffer.type = *type;
  buffer.shape = {translate(op.getSize().getResult(0), symbols)};
  buffer.strides = {1};
  if (!op.getValue())
    return success();
  FailureOr<std::string> bytes = getBytes(op);
  if (succeeded(bytes))
    bundle.constants[int(op.getBuffer())] = std::move(*bytes);
  return bytes;
}

/// Adds the sizes that a launch cannot exceed to a variant's guards.
static LogicalResult guardLimits(Location loc, const runtime::Kernel &kernel,
                                 std::vector<Expr> &guards) {
  if (kernel.grid[0].getConstant().value_or(0) > kMaxBlocks)
    return emitError(loc) << "this takes " << kernel.grid[0].str()
                          << " blocks, but a grid has at most " << kMaxBlocks
                          << "; use larger tiles, or transform.heddle.persist";
  for (const runtime::Parameter &parameter : kernel.parameters) {
    const auto *map = std::get_if<runtime::TensorMapParameter>(&parameter);
    for (const Expr &size : map ? ArrayRef(map->sizes) : ArrayRef<Expr>()) {
      Expr fits(Expr::Op::AtMost, size, TensorMapAttr::kMaxSize);
      if (!fits.getConstant() && !llvm::is_contained(guards, fits))
        guards.push_back(fits);
    }
  }
  return success();
}

/// Whether one of a kernel's guards is 0.
static Expr translateGuard(AffineExpr guard, ArrayRef<Expr> symbols) {
  auto quotient = dyn_cast<AffineBinaryOpExpr>(guard);
  if (!quotient || quotient.getKind() != AffineExprKind::FloorDiv)
    return {Expr::Op::Equal, translate(guard, symbols), 0};
  // No size is negative.
  return {Expr::Op::AtMost, translate(quotient.getLHS(), symbols),
          translate(quotient.getRHS() - 1, symbols)};
}

LogicalResult addLaunches(ModuleOp threads, ArrayRef<Expr> symbols,
                          runtime::Bundle &bundle) {
  std::vector<runtime::Variant> &variants = bundle.manifest.variants;
  runtime::Variant common = variants.front();
  variants.clear();
  AffineMap guards;
  for (BufferOp buffer :
       llvm::make_early_inc_range(threads.getOps<BufferOp>())) {
    if (failed(addBuffer(buffer, symbols, bundle)))
      return failure();
    buffer.erase();
  }
  for (Operation &op : threads) {
    auto launch = op.getAttrOfType<LaunchAttr>(LaunchAttr::kName);
    if (!launch)
      continue;
    if (variants.empty() || launch.getGuards() != guards) {
      guards = launch.getGuards();
      variants.push_back(common);
      for (AffineExpr guard :
           guards ? guards.getResults() : ArrayRef<AffineExpr>())
        variants.back().guards.push_back(translateGuard(guard, symbols));
    }
    runtime::Variant &variant = variants.back();
    variant.kernels.push_back(
        describe(SymbolTable::getSymbolName(&op), launch, symbols));
    if (failed(
            guardLimits(op.getLoc(), variant.kernels.back(), variant.guards)))
      return failure();
  }
  if (variants.empty())
    variants.push_back(common);
  return success();
}

} // namespace heddle
