#include "gpu/abi/Signature.h"

#include "gpu/abi/Arguments.h"
#include "gpu/abi/Launches.h"
#include "gpu/abi/Problem.h"
#include "gpu/abi/Requirements.h"
#include "gpu/builder/Packing.h"
#include "gpu/builder/Storage.h"

using namespace mlir;

namespace heddle {

using runtime::Expr;

using Role = runtime::Buffer::Role;

/// Elements that share bytes can only be read as they lie, or written whole.
static LogicalResult checkPacked(Value value, Role role) {
  Type type = value.getType();
  auto memref = dyn_cast<MemRefType>(type);
  StringRef remedy =
      !isa<ShapedType>(type) ? "pass a tensor of rank 0, or a wider scalar"
      : role == Role::InOut  ? "return a tensor instead of writing to it"
      : memref && !memref.getLayout().isIdentity()
          ? "pass all of it, with no strides or offset, and take a subview"
          : "";
  if (getPacking(type) == 1 || remedy.empty())
    return success();
  return emitError(value.getLoc())
         << "a kernel cannot take this " << type << ", since elements of "
         << getElementTypeOrSelf(type) << " are packed; " << remedy;
}

static LogicalResult addBuffer(runtime::Manifest &manifest, Value value,
                               Role role, const Sizes &sizes,
                               function_ref<Expr(AffineExpr)> translate) {
  Type type = value.getType();
  auto memref = dyn_cast<MemRefType>(type);
  bool isArgument = role != Role::Output;
  bool fits = isa<RankedTensorType>(type) ||
              (isArgument &&
               (memref ? memref.isStrided() : type.isIntOrIndexOrFloat()));
  if (!fits || !getBufferType(type))
    return emitError(value.getLoc())
           << "a kernel cannot " << (isArgument ? "take " : "return ") << type
           << "; use a ranked tensor"
           << (isArgument ? ", a strided memref or a scalar," : "")
           << " of floats or signless integers";
  if (failed(checkPacked(value, role)))
    return failure();

  Storage storage = Storage::getExternal(0, value, sizes);
  runtime::Buffer buffer;
  buffer.name = isArgument
                    ? "arg" + std::to_string(manifest.buffers.size())
                    : "result" + std::to_string(manifest.buffers.size() -
                                                manifest.getInputs().size());
  buffer.role = role;
  buffer.type = *getBufferType(type);
  llvm::transform(storage.sizes, std::back_inserter(buffer.shape), translate);
  llvm::transform(storage.strides, std::back_inserter(buffer.strides),
                  translate);
  buffer.offset = translate(storage.offset);
  manifest.buffers.push_back(buffer);
  return success();
}

static Expr getName(Unknown unknown) {
  std::string argument = "arg" + std::to_string(unknown.argument);
  if (unknown.kind == Unknown::Kind::Offset)
    return Expr::name(argument + "_offset");
  return Expr::name(argument +
                    (unknown.kind == Unknown::Kind::Size ? "_" : "_stride") +
                    std::to_string(unknown.dim));
}

FailureOr<runtime::Manifest> describeFunction(func::FuncOp function,
                                              const Target &target) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a function with one block");
  FailureOr<Sizes> sizes = Sizes::infer(function);
  if (failed(sizes))
    return failure();
  Requirements requirements(*sizes);
  if (failed(requirements.collect(function)))
    return failure();

  SmallVector<Expr> symbols = {Expr::name(runtime::kMultiprocessors)};
  llvm::transform(listUnknowns(function), std::back_inserter(symbols), getName);
  auto getSize = [&](AffineExpr size) {
    size = requirements.resolve(size);
    return translate(size, withDerivedSymbols(symbols, sizes->getAlgebra()));
  };

  runtime::Manifest manifest;
  manifest.name = function.getName();
  manifest.target = target.name;
  SmallVector<unsigned> written = getWrittenArguments(function);
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (failed(addBuffer(manifest, argument,
                         llvm::is_contained(written, index) ? Role::InOut
                                                            : Role::Input,
                         *sizes, getSize)))
      return failure();
  for (Value result : function.front().back().getOperands())
    if (failed(addBuffer(manifest, result, Role::Output, *sizes, getSize)))
      return failure();
  manifest.problem = findProblem(function, manifest);

  // `lowerToThreads` hands these on to each variant.
  runtime::Variant &any = manifest.variants.emplace_back();
  for (const Requirements::Guard &guard : requirements.getGuards()) {
    any.guards.push_back(getSize(guard.condition));
    manifest.reasons.push_back({any.guards.back(), guard.reason});
  }
  return manifest;
}

} // namespace heddle
