#include "interpreter/ForeignOps.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {
namespace {

struct Foreign {
  /// A regular expression for the whole name.
  StringLiteral names;
  StringLiteral what, remedy;
};

constexpr StringLiteral kRemoved = "an op of an older MLIR, and gone from 22";

/// The first that matches applies.
constexpr Foreign kForeign[] = {
    {"linalg.matmul_transpose_a", kRemoved,
     "write linalg.matmul with indexing_maps = [affine_map<(m, n, k) -> (k, "
     "m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]"},
    {"linalg.matmul_transpose_b", kRemoved,
     "write linalg.matmul with indexing_maps = [affine_map<(m, n, k) -> (m, "
     "k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]"},
    {"linalg.batch_matmul_transpose_a", kRemoved,
     "write linalg.batch_matmul with indexing_maps = [affine_map<(b, m, n, k) "
     "-> (b, k, m)>, affine_map<(b, m, n, k) -> (b, k, n)>, affine_map<(b, m, "
     "n, k) -> (b, m, n)>]"},
    {"linalg.batch_matmul_transpose_b", kRemoved,
     "write linalg.batch_matmul with indexing_maps = [affine_map<(b, m, n, k) "
     "-> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, "
     "n, k) -> (b, m, n)>]"},
    {"linalg.matmul_unsigned", kRemoved,
     "write linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}"},
    {"linalg.elemwise_(unary|binary)", kRemoved,
     "write linalg.elementwise with a kind, as in "
     "kind=#linalg.elementwise_kind<add>, or an op such as linalg.add or "
     "linalg.exp"},
    {"linalg.init_tensor", kRemoved, "write tensor.empty"},
    {"linalg.pad_tensor", kRemoved, "write tensor.pad"},
    {"linalg.tensor_(collapse|expand)_shape", kRemoved,
     "write tensor.collapse_shape or tensor.expand_shape"},
    {"tensor.(un)?pack", kRemoved, "write linalg.pack or linalg.unpack"},
    {"arith.(max|min)f", kRemoved,
     "write arith.maximumf or arith.minimumf, which pass a NaN on"},
    {"bufferization.to_memref", kRemoved, "write bufferization.to_buffer"},
    {"scf.foreach_thread", kRemoved, "write scf.forall"},
    {"vector.splat", kRemoved, "write vector.broadcast"},
    {"vector.(extract|insert)element", kRemoved,
     "write vector.extract or vector.insert"},

    {"tm_tensor.attention",
     "torch-mlir's op for scaled_dot_product_attention, and not linalg",
     "decompose that before the import, by giving run_decompositions() a table "
     "that has it, or write attention as matmul, softmax and matmul"},
    {"tm_tensor.scan", "torch-mlir's op for cumsum and cumprod, and not linalg",
     "compute that outside the exported module and pass its result in, or "
     "write a cumsum as a product with a triangular matrix"},
    {"tm_tensor.(sort|topk)",
     "torch-mlir's op for sort and topk, and not linalg",
     "compute that outside the exported module, and pass its result in"},
    {"tm_tensor.scatter",
     "torch-mlir's op for index_put and scatter, as in a cache update, and not "
     "linalg",
     "return the new values and store them outside the exported module, or "
     "write the update with torch.where or torch.cat"},
    {"tm_tensor(\\..*)?", "from torch-mlir's TMTensor dialect, and not linalg",
     "decompose the PyTorch op before the import, or compute it outside the "
     "exported module"},
    {"torch(_c)?(\\..*)?",
     "from torch-mlir's Torch dialect, which is not yet lowered to linalg",
     "export with output_type=\"linalg-on-tensors\", or run torch-mlir-opt "
     "--torch-backend-to-linalg-on-tensors-backend-pipeline"},
    {"(stablehlo|chlo|vhlo|mhlo)(\\..*)?",
     "from StableHLO or one of its kin, which Heddle does not read",
     "lower the module to linalg first, with stablehlo-opt "
     "--stablehlo-legalize-to-linalg"},
    {"(iree_[a-z_]+|flow|hal|stream|util)(\\..*)?",
     "from one of IREE's own dialects",
     "take the module from before IREE's input pipeline, as a func.func of "
     "linalg ops"},

    {"tosa.apply_scale",
     "TOSA's fixed-point rescaling, which its lowering to linalg leaves behind",
     "remove it with heddle-opt --tosa-to-arith=include-apply-rescale=true"},
    {"tosa\\..*", "from TOSA, which is not yet lowered to linalg",
     "run heddle-opt --tosa-to-linalg-pipeline --tosa-to-tensor "
     "--tosa-to-arith=include-apply-rescale=true first"},
    {"ml_program\\.global_.*", "an access to state that outlives a call",
     "pass the value in as an argument, and return its update"},
};

} // namespace

std::optional<std::string> explainForeign(StringRef name) {
  for (const auto &[names, what, remedy] : kForeign)
    if (llvm::Regex(("^(" + names + ")$").str()).match(name))
      return llvm::formatv("'{0}' is {1}; {2}", name, what, remedy);
  return std::nullopt;
}

LogicalResult refuseForeignOps(Operation *payload) {
  DenseSet<OperationName> seen;
  WalkResult walk = payload->walk([&](Operation *op) -> WalkResult {
    if (seen.insert(op->getName()).second)
      if (auto message = explainForeign(op->getName().getStringRef()))
        return emitError(op->getLoc(), *message);
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

} // namespace heddle::interpreter
