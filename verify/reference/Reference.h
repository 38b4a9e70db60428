// What a payload's outputs must be, and how far rounding may move each element.
// docs/checking.md explains the bounds.
//
//     auto reference = Reference::create(unscheduled);
//     Expectation wanted = reference->expect(inputs);
//     Comparison comparison = wanted.compare(execute(kernel, inputs));
//     if (!comparison.passed())
//       report(comparison.str());

#ifndef HEDDLE_VERIFY_REFERENCE_REFERENCE_H
#define HEDDLE_VERIFY_REFERENCE_REFERENCE_H

#include "runtime/bundle/Manifest.h"
#include "verify/reference/Expectation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <memory>

namespace heddle::reference {

struct Options {
  /// Whether a kernel may cut the f32 operands of a contraction to TF32.
  bool allowsTf32 = false;
  /// How many products of fp8 it may sum in 13 bits before f32 takes over.
  int64_t fp8Step = 0;
  /// If not 0, reductions may run online (Online.h), in steps of at least so
  /// many terms.
  int64_t onlineStep = 0;
  /// Whether scales may be applied to sums, and not to their terms (Scales.h).
  bool factorsScales = false;
  /// A problem that takes more work than this is sampled. A multiply-add of a
  /// contraction counts 1, and any other element that is computed counts 64.
  int64_t wholeWorkLimit = int64_t{1} << 30;
  /// For each output of such a problem.
  int64_t sampleCount = 256;
};

/// What it takes to compute a function whole.
struct Size {
  /// The elements of all its tensors, and the multiply-adds of its sums.
  double elements, products;
  /// Whether `Reference::expect` would sample.
  bool isLarge;
};

class Reference {
public:
  /// Works on a copy of `function`, which is normalized and not scheduled; the
  /// context must outlive the result. Returns null after a diagnostic if the
  /// function holds an op that cannot be evaluated.
  static std::unique_ptr<Reference> create(mlir::func::FuncOp function,
                                           const Options &options = {});
  ~Reference();

  /// How random inputs of these sizes must differ from their distribution to
  /// suit the function (Adjustments.h). `given` are the first inputs.
  std::vector<runtime::Adjustment>
  findAdjustments(const runtime::Manifest &manifest,
                  const runtime::Bindings &sizes,
                  std::span<const runtime::Array> given = {}) const;

  std::map<int, double>
  findDensities(const runtime::Manifest &manifest,
                const runtime::Bindings &sizes,
                std::span<const runtime::Array> given = {}) const;

  /// Throws as `expect` does.
  Size measure(std::span<const runtime::Array> inputs) const;
  /// Whether one reduction feeds another. A sample then needs a whole row of
  /// the first, and its bound is wide.
  bool isDeep() const;

  /// Takes what the kernel from `place` has written to a flat buffer, at the
  /// indices `written`. If that is a tensor of the payload, and right, returns
  /// true, and from then on takes the tensor to have those very values
  /// (Checkpoints.h), so all later calls must have the same inputs. Throws
  /// `runtime::Error` if it is such a tensor, but wrong.
  ///
  /// If `isPartial`, only some blocks have run. Samples of their work are
  /// checked, and `buffer` is then filled with stand-ins for later kernels.
  bool adopt(std::span<const runtime::Array> inputs, mlir::Location place,
             runtime::Array &buffer, std::span<const int64_t> written,
             bool isPartial);

  /// Covers every element of every output or, if that would take more than
  /// seconds, samples. Throws `runtime::Error` if the inputs do not suit the
  /// function.
  Expectation expect(std::span<const runtime::Array> inputs) const;

  /// Samples of each output, from among the row-major indices given for it. If
  /// those are few, they are taken in order for as long as there is time.
  Expectation expectAmong(std::span<const runtime::Array> inputs,
                          std::span<const std::vector<int64_t>> indices) const;

  /// At most `sampleCount` elements of each output, for a bundle. The manifest
  /// gives the inputs' shapes in terms of `sizes`. No input is ever built, so
  /// the problem may be of any size. Elements that have no finite bound are
  /// left out. Throws as `expect` does.
  runtime::Check makeCheck(const runtime::Manifest &manifest,
                           const runtime::RandomInputs &inputs,
                           const runtime::Bindings &sizes,
                           int64_t sampleCount) const;

private:
  struct Payload;
  explicit Reference(std::unique_ptr<Payload> payload);
  std::unique_ptr<Payload> payload;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_REFERENCE_H
