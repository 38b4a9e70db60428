// Traces a payload, and asks its outputs for all their elements or for samples.

#include "verify/reference/Reference.h"

#include "runtime/bundle/Image.h"
#include "verify/reference/Adjustments.h"
#include "verify/reference/Checkpoints.h"
#include "verify/reference/Dataflow.h"
#include "verify/reference/Online.h"
#include "verify/reference/PayloadCopy.h"
#include "verify/reference/Samples.h"
#include "verify/reference/Scales.h"
#include "verify/reference/Signature.h"
#include "verify/reference/Trace.h"

using namespace mlir;

namespace heddle::reference {
namespace {

struct LazyOutput {
  runtime::ElementType type;
  LazyTensor tensor;
};

Expectation::Element evaluate(const LazyOutput &output, int64_t index) {
  Interval range = output.tensor.at(getPoint(output.tensor.getShape(), index));
  // A product that is stored is rounded at last.
  if (runtime::isFloat(output.type) && !range.isExact())
    range = roundTo(output.type, range);
  if (range.isExact())
    return {index, range.low, 0};
  if (!range.isFinite())
    return {index, 0, HUGE_VAL};
  return {index, range.getMiddle(), range.getRadius()};
}

std::vector<Expectation::Element> evaluateAll(const LazyOutput &output) {
  std::vector<Expectation::Element> elements(
      runtime::countElements(output.tensor.getShape().vec()));
  for (auto [index, element] : llvm::enumerate(elements))
    element = evaluate(output, index);
  return elements;
}

/// Where one contraction feeds another, a sample needs a whole row of the
/// first. There are then fewer samples, but never fewer than two.
std::vector<Expectation::Element> evaluateSamples(const LazyOutput &output,
                                                  ArrayRef<int64_t> indices,
                                                  const Work &work) {
  constexpr double kBodies = 1 << 27;
  double limit = work.done + kBodies * Work::kBody;
  std::vector<Expectation::Element> elements;
  for (int64_t index : indices)
    if (work.done < limit || elements.size() < 2)
      elements.push_back(evaluate(output, index));
  std::ranges::sort(elements, {}, &Expectation::Element::index);
  return elements;
}

std::vector<Expectation::Element>
evaluateSamples(const LazyOutput &output, int64_t count, const Work &work) {
  return evaluateSamples(
      output, chooseSamples(output.tensor.getShape().vec(), count), work);
}

std::vector<ArrayType> getInputTypes(const runtime::Manifest &manifest,
                                     const runtime::Bindings &sizes) {
  std::vector<ArrayType> types;
  for (int buffer : manifest.getInputs())
    types.push_back({manifest.buffers[buffer].type,
                     runtime::evaluate(manifest.buffers[buffer].shape, sizes)});
  return types;
}

SmallVector<LazyTensor> viewAll(std::span<const runtime::Array> inputs) {
  return llvm::map_to_vector(inputs, [](const runtime::Array &input) {
    return viewBytes(input.type, input.shape, input.bytes.data());
  });
}

} // namespace

struct Reference::Payload {
  SmallVector<LazyTensor> run(MutableArrayRef<LazyTensor> arguments, Work &work,
                              Observer observer) const {
    return trace(copy.function, arguments,
                 {options.allowsTf32, options.fp8Step, options.onlineStep},
                 work, observer);
  }

  std::vector<LazyOutput> getOutputs(SmallVector<LazyTensor> arguments,
                                     Work &work) const {
    func::FuncOp function = copy.function;
    std::vector<LazyOutput> outputs;
    auto results =
        run(arguments, work, [&](Operation *op, Lookup, Rebind rebind) {
          checkpoints.restore(op, rebind);
        });
    for (auto [type, result] : llvm::zip(function.getResultTypes(), results))
      outputs.push_back({*getBufferType(type), result});
    for (unsigned position : getWrittenArguments(function))
      outputs.push_back({*getBufferType(function.getArgumentTypes()[position]),
                         arguments[position]});
    for (const LazyOutput &output : outputs)
      work.whole +=
          runtime::countElements(output.tensor.getShape().vec()) * Work::kBody;
    return outputs;
  }

  PayloadCopy copy;
  FunctionType type;
  Options options;
  Checkpoints checkpoints{copy.function};
  std::optional<PartialTrace> partialTrace = {};
};

Reference::Reference(std::unique_ptr<Payload> payload)
    : payload(std::move(payload)) {}

Reference::~Reference() = default;

std::unique_ptr<Reference> Reference::create(func::FuncOp function,
                                             const Options &options) {
  if (failed(verifySignature(function)))
    return nullptr;
  PayloadCopy copy(function);
  if (failed(verifyTraceable(*copy.module)))
    return nullptr;
  if (options.onlineStep)
    allowOnlineReductions(*copy.module);
  if (options.factorsScales)
    allowFactoredScales(*copy.module, options.fp8Step);
  return std::unique_ptr<Reference>(new Reference(std::make_unique<Payload>(
      std::move(copy), function.getFunctionType(), options)));
}

std::vector<runtime::Adjustment>
Reference::findAdjustments(const runtime::Manifest &manifest,
                           const runtime::Bindings &sizes,
                           std::span<const runtime::Array> given) const {
  std::vector<ArrayType> types = getInputTypes(manifest, sizes);
  checkInputs(payload->type.getInputs(), types);
  return reference::findAdjustments(payload->copy.function, types,
                                    viewAll(given));
}

std::map<int, double>
Reference::findDensities(const runtime::Manifest &manifest,
                         const runtime::Bindings &sizes,
                         std::span<const runtime::Array> given) const {
  return reference::findDensities(
      payload->copy.function, getInputTypes(manifest, sizes), viewAll(given));
}

Size Reference::measure(std::span<const runtime::Array> inputs) const {
  checkInputs(payload->type.getInputs(), getArrayTypes(inputs));
  Work work;
  payload->getOutputs(viewAll(inputs), work);
  return {(work.whole - work.products) / Work::kBody, work.products,
          work.whole > payload->options.wholeWorkLimit};
}

bool Reference::isDeep() const {
  return chainsReductions(payload->copy.function);
}

bool Reference::adopt(std::span<const runtime::Array> inputs, Location place,
                      runtime::Array &buffer, std::span<const int64_t> written,
                      bool isPartial) {
  const Options &options = payload->options;
  if (!payload->partialTrace)
    payload->partialTrace.emplace(
        payload->copy.function, viewAll(inputs),
        Precision{options.allowsTf32, options.fp8Step, options.onlineStep});
  return payload->checkpoints.add(
      *payload->partialTrace, place, buffer, {written.data(), written.size()},
      isPartial ? std::optional(options.sampleCount) : std::nullopt);
}

Expectation Reference::expect(std::span<const runtime::Array> inputs) const {
  checkInputs(payload->type.getInputs(), getArrayTypes(inputs));
  Work work;
  std::vector<LazyOutput> outputs = payload->getOutputs(viewAll(inputs), work);

  const Options &options = payload->options;
  bool isSampled = work.whole > options.wholeWorkLimit;
  Expectation expectation;
  for (const LazyOutput &output : outputs)
    expectation.outputs.push_back(
        {output.type, output.tensor.getShape().vec(),
         isSampled ? evaluateSamples(output, options.sampleCount, work)
                   : evaluateAll(output)});
  return expectation;
}

Expectation
Reference::expectAmong(std::span<const runtime::Array> inputs,
                       std::span<const std::vector<int64_t>> indices) const {
  checkInputs(payload->type.getInputs(), getArrayTypes(inputs));
  Work work;
  Expectation expectation;
  for (auto [output, among] :
       llvm::zip_equal(payload->getOutputs(viewAll(inputs), work), indices)) {
    std::vector<int64_t> chosen = among;
    if (std::ssize(among) > payload->options.sampleCount) {
      chosen = chooseSamples({std::ssize(among)}, payload->options.sampleCount);
      for (int64_t &index : chosen)
        index = among[index];
    }
    expectation.outputs.push_back({output.type, output.tensor.getShape().vec(),
                                   evaluateSamples(output, chosen, work)});
  }
  return expectation;
}

runtime::Check Reference::makeCheck(const runtime::Manifest &manifest,
                                    const runtime::RandomInputs &inputs,
                                    const runtime::Bindings &sizes,
                                    int64_t sampleCount) const {
  std::vector<ArrayType> types = getInputTypes(manifest, sizes);
  checkInputs(payload->type.getInputs(), types);
  SmallVector<LazyTensor> arguments;
  for (const ArrayType &type : types)
    arguments.emplace_back(
        type.shape, [=, position = int(arguments.size())](PointRef point) {
          return inputs.getElement(position, type.element,
                                   getRowMajorIndex(type.shape, point));
        });

  Work work;
  runtime::Check check{inputs, sizes, {}};
  std::vector<LazyOutput> outputs = payload->getOutputs(arguments, work);
  for (auto [position, output] : llvm::enumerate(outputs))
    for (auto [index, value, tolerance] :
         evaluateSamples(output, sampleCount, work))
      if (std::isfinite(tolerance))
        check.samples.push_back({int(position), index, value, tolerance});
  return check;
}

} // namespace heddle::reference
