// What a launcher must know about a compiled function: `manifest.json`, parsed.
// docs/bundles.md describes the file.

#ifndef HEDDLE_RUNTIME_BUNDLE_MANIFEST_H
#define HEDDLE_RUNTIME_BUNDLE_MANIFEST_H

#include "runtime/bundle/Array.h"
#include "runtime/bundle/Expr.h"

#include <array>
#include <variant>

namespace heddle::runtime {

/// Memory on the device. Everything else names a buffer by its position in
/// `Manifest::buffers`: the function's arguments, then its results, then
/// what the compiler added.
struct Buffer {
  enum class Role {
    Input,
    Output,
    /// A memref argument that the function writes. Among the outputs, these
    /// follow the results.
    InOut,
    /// Part of the workspace: undefined before a launch, and after it.
    Scratch,
    /// Stored in the bundle.
    Constant,
  };

  std::string name;
  Role role = Role::Input;
  ElementType type = ElementType::F32;
  /// A bare name in an input's shape binds that name, and every other use of it
  /// must agree.
  std::vector<Expr> shape;
  /// In elements, as is `offset`.
  std::vector<Expr> strides;
  Expr offset;
  /// In bytes, of the pointer that the caller passes.
  int64_t alignment = 16;
};

/// A kernel parameter: the address of a buffer, before its `offset`.
struct PointerParameter {
  int buffer = 0;
};

/// A kernel parameter: a 64-bit integer.
struct ScalarParameter {
  Expr value;
};

/// A kernel parameter: a tiled, zero-filling TMA descriptor of 128 bytes, with
/// the buffer's element type. Dimensions go from the innermost outwards, as the
/// hardware counts them.
struct TensorMapParameter {
  int buffer = 0;
  /// In elements, from the buffer's address.
  Expr offset;
  std::vector<Expr> sizes;
  /// In bytes, for each dimension but the innermost.
  std::vector<Expr> strides;
  std::vector<int64_t> box;
  /// 0, 32, 64 or 128.
  int64_t swizzleBytes = 0;
  /// Whether TMA rounds each f32 to the nearest TF32 as it loads.
  bool tf32 = false;
};

using Parameter =
    std::variant<PointerParameter, ScalarParameter, TensorMapParameter>;

/// A kernel whose grid is empty is not launched.
struct Kernel {
  /// The buffers that its parameters name.
  std::set<int> getBuffers() const;

  std::string name;
  /// In blocks, not clusters.
  std::array<Expr, 3> grid = {1, 1, 1};
  std::array<int64_t, 3> block = {1, 1, 1};
  std::array<int64_t, 3> cluster = {1, 1, 1};
  /// Dynamic shared memory.
  int64_t sharedBytes = 0;
  std::vector<Parameter> parameters;
  /// Whether it may be launched before the kernel ahead of it has ended.
  bool overlaps = false;
};

/// One way to compute the function. The first variant whose guards are all
/// nonzero runs, its kernels in order.
struct Variant {
  std::vector<Expr> guards;
  std::vector<Kernel> kernels;
};

/// Why the payload needs a guard, for the message of a launch that fails it.
struct Reason {
  Expr guard;
  /// A clause, such as an assertion's message.
  std::string text;
};

/// The function as a vendor library's call, `d = epilogue(a x b + c)`.
struct Problem {
  Expr batch = 1, m, n, k;
  /// Buffers; without `c` the sum starts at zero.
  int a = 0, b = 0, d = 0;
  std::optional<int> c;
  /// "n" for A[M,K] or B[K,N], "t" for A[K,M] or B[N,K]: A's letter, then B's.
  std::string layout = "nn";
  ElementType accumulator = ElementType::F32;
  bool allowsTf32 = false;
  std::string epilogue = "none";
};

/// Reference values for some elements of the outputs, with which a machine that
/// has no compiler verifies the kernels.
struct Check {
  struct Sample {
    /// A position among the outputs, and a row-major index into that output.
    int output = 0;
    int64_t index = 0;
    double value = 0;
    /// The largest absolute error that rounding can explain.
    double tolerance = 0;
  };

  RandomInputs inputs;
  Bindings sizes;
  std::vector<Sample> samples;
};

struct Manifest {
  static constexpr int kFormatVersion = 1;

  /// Positions in `buffers`, in the order that a caller passes the inputs, and
  /// gets the outputs.
  std::vector<int> getInputs() const;
  std::vector<int> getOutputs() const;

  /// The first variant whose guards hold. Throws if there is none.
  const Variant &selectVariant(const Bindings &bindings) const;

  /// The guard, and its reason if it has one.
  std::string describeNeed(const Expr &guard) const;

  /// Throws if a part is out of range, or names something that is not there.
  void validate() const;

  /// The function's name, which is also the stem of the bundle's files.
  std::string name;
  std::string target;
  std::vector<Buffer> buffers;
  std::vector<Variant> variants;
  std::vector<Reason> reasons;
  std::optional<Problem> problem;
  std::vector<Check> checks;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_MANIFEST_H
