// Takes host arrays to an executor's buffers, and its results back.

#include "runtime/bundle/Executor.h"

#include "runtime/bundle/Image.h"
#include "runtime/bundle/Workspace.h"
#include "support/Message.h"

#include <cstring>
#include <new>
#include <sys/mman.h>

namespace heddle::runtime {
namespace {

std::string describeInput(const Manifest &manifest, int input) {
  return concat("input ", input, " ('",
                manifest.buffers[manifest.getInputs()[input]].name, "')");
}

/// A host's array has no strides or offset of its own, so those that the
/// manifest leaves open are the least that keep its elements apart.
void bindLayout(const Buffer &buffer, Bindings &bindings) {
  if (std::optional<std::string> name = buffer.offset.getName())
    bindings.emplace(*name, 0);
  std::vector<int64_t> shape = evaluate(buffer.shape, bindings);
  int64_t span = 1;
  for (bool open : {false, true}) {
    for (size_t dim = shape.size(); dim-- > 0;) {
      std::optional<std::string> name = buffer.strides[dim].getName();
      if (open != (name && !bindings.contains(*name)))
        continue;
      if (open)
        bindings.emplace(*name, span);
      span += std::abs(buffer.strides[dim].evaluate(bindings)) *
              std::max<int64_t>(shape[dim] - 1, 0);
    }
  }
}

} // namespace

Bindings bindSizes(const Manifest &manifest,
                   std::span<const std::vector<int64_t>> inputShapes) {
  std::vector<int> inputs = manifest.getInputs();
  if (inputShapes.size() != inputs.size())
    fail("'", manifest.name, "' takes ", formatCount(inputs.size(), "input"),
         ", but was given ", inputShapes.size());

  Bindings bindings;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::vector<Expr> &shape = manifest.buffers[inputs[i]].shape;
    if (shape.size() != inputShapes[i].size())
      fail(describeInput(manifest, i), " must have the shape ",
           formatList(shape), ", but has ", formatList(inputShapes[i]));
    for (size_t dimension = 0; dimension < shape.size(); ++dimension)
      if (std::optional<std::string> name = shape[dimension].getName())
        bindings.emplace(*name, inputShapes[i][dimension]);
  }
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::vector<Expr> &shape = manifest.buffers[inputs[i]].shape;
    std::vector<int64_t> needed = evaluate(shape, bindings);
    if (needed == inputShapes[i])
      continue;
    std::string declared = formatList(shape), bound = formatList(needed);
    fail(describeInput(manifest, i), " must have the shape ", declared,
         declared == bound ? "" : ", here " + bound, ", but has ",
         formatList(inputShapes[i]));
  }
  for (int input : inputs)
    bindLayout(manifest.buffers[input], bindings);
  return bindings;
}

std::vector<Array> drawInputs(const Manifest &manifest,
                              const RandomInputs &random, const Bindings &sizes,
                              std::vector<Array> given) {
  std::vector<int> buffers = manifest.getInputs();
  while (given.size() < buffers.size()) {
    const Buffer &buffer = manifest.buffers[buffers[given.size()]];
    given.push_back(random.getArray(given.size(), buffer.type,
                                    evaluate(buffer.shape, sizes)));
  }
  return given;
}

RandomInputs getUsualInputs(const Manifest &manifest, uint64_t seed,
                            std::optional<std::vector<Adjustment>> fitted) {
  RandomInputs random = {seed};
  if (fitted)
    random.adjustments = std::move(*fitted);
  else if (!manifest.checks.empty())
    random.adjustments = manifest.checks.front().inputs.adjustments;
  std::vector<int> buffers = manifest.getInputs();
  std::erase_if(random.adjustments, [&](const Adjustment &adjustment) {
    return adjustment.input >= std::ssize(buffers) ||
           isFloat(manifest.buffers[buffers[adjustment.input]].type);
  });
  return random;
}

static Bindings bindAll(const Executor &executor,
                        std::span<const Array> inputs) {
  const Manifest &manifest = executor.getBundle().manifest;
  manifest.validate();
  std::vector<std::vector<int64_t>> shapes;
  for (const Array &input : inputs)
    shapes.push_back(input.shape);
  Bindings bindings = bindSizes(manifest, shapes);
  bindings.emplace(kMultiprocessors, executor.getMultiprocessorCount());
  return bindings;
}

std::shared_ptr<std::byte> mapZeros(size_t bytes) {
  // A private mapping would count in full against a limit on the heap.
  void *start = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    throw std::bad_alloc();
  return {static_cast<std::byte *>(start),
          [bytes](std::byte *mapped) { munmap(mapped, bytes + 1); }};
}

Invocation::Invocation(const Executor &executor, std::span<const Array> inputs,
                       bool poisons)
    : manifest(executor.getBundle().manifest),
      bindings(bindAll(executor, inputs)),
      variant(manifest.selectVariant(bindings)) {
  auto allocate = [&](int64_t bytes, ElementType type) {
    if (!poisons)
      return memory.emplace_back(mapZeros(bytes)).get();
    constexpr std::align_val_t kAlignment{256};
    auto *image = static_cast<std::byte *>(::operator new(bytes, kAlignment));
    memory.emplace_back(
        image, [](std::byte *owned) { ::operator delete(owned, kAlignment); });
    std::memset(image, std::to_integer<int>(getPoisonByte(type)), bytes);
    return image;
  };
  // Scratch buffers share their memory here just as they do on a GPU.
  Workspace workspace(manifest, variant);
  std::byte *scratch =
      allocate(workspace.bytes.evaluate(bindings), ElementType::F32);
  for (int i = 0; i < std::ssize(manifest.buffers); ++i) {
    const Buffer &buffer = manifest.buffers[i];
    auto offset = workspace.offsets.find(i);
    bool isUnused = buffer.role == Buffer::Role::Scratch &&
                    offset == workspace.offsets.end();
    int64_t bytes = isUnused ? 0 : ImageLayout(buffer, bindings).bytes;
    images.emplace_back(offset == workspace.offsets.end()
                            ? allocate(bytes, buffer.type)
                            : scratch + offset->second.evaluate(bindings),
                        bytes);
  }
  for (const auto &[buffer, contents] : executor.getBundle().constants)
    contents.copy(reinterpret_cast<char *>(images.at(buffer).data()),
                  images.at(buffer).size());
  std::vector<int> inputBuffers = manifest.getInputs();
  for (int i = 0; i < std::ssize(inputs); ++i) {
    ImageLayout layout(manifest.buffers[inputBuffers[i]], bindings);
    if (inputs[i].type != layout.type)
      fail(describeInput(manifest, i), " must be of ", getName(layout.type),
           ", but is of ", getName(inputs[i].type));
    layout.pack(inputs[i], images[inputBuffers[i]]);
  }
}

std::vector<Array> Invocation::getOutputs() const {
  std::vector<Array> outputs;
  for (int output : manifest.getOutputs())
    outputs.push_back(
        ImageLayout(manifest.buffers[output], bindings).unpack(images[output]));
  return outputs;
}

std::vector<Array> execute(Executor &executor, std::span<const Array> inputs) {
  Invocation invocation(executor, inputs);
  executor.launch(invocation.variant, invocation.bindings, invocation.images);
  return invocation.getOutputs();
}

} // namespace heddle::runtime
