// Passes arrays to a compiled payload as memrefs, and back.

#include "verify/reference/CpuFunction.h"

#include "support/Error.h"
#include "verify/reference/CpuLowering.h"
#include "verify/reference/CpuProgram.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using heddle::runtime::Array;

namespace heddle::reference {
namespace {

/// Upstream's memref descriptor: two pointers, an offset, the sizes and the
/// strides, a word each.
struct Descriptor {
  static int64_t countWords(int64_t rank) { return 3 + 2 * rank; }

  ArrayRef<int64_t> getShape() const { return {words + 3, rank}; }

  /// Visits the address of each element, in row-major order.
  template <typename Visitor>
  void forEachElement(int width, Visitor visit) const {
    if (llvm::is_contained(getShape(), 0))
      return;
    const int64_t *sizes = words + 3, *strides = sizes + rank;
    auto *element = std::bit_cast<std::byte *>(words[1]) + words[2] * width;
    SmallVector<int64_t> point(rank);
    for (int64_t d = 0; d >= 0;) {
      visit(element);
      for (d = int64_t(rank) - 1; d >= 0 && ++point[d] == sizes[d]; --d) {
        point[d] = 0;
        element -= (sizes[d] - 1) * strides[d] * width;
      }
      if (d >= 0)
        element += strides[d] * width;
    }
  }

  const int64_t *words;
  size_t rank;
};

int64_t getRank(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.getRank() : 0;
}

/// Lays the array out as `type` asks, and returns the words of its descriptor.
SmallVector<int64_t> copyIn(const Array &array, Type type, Heap &heap) {
  SmallVector<int64_t> strides(array.shape.size(), ShapedType::kDynamic);
  int64_t offset = 0;
  if (auto memref = dyn_cast<MemRefType>(type))
    std::tie(strides, offset) = memref.getStridesAndOffset();
  if (ShapedType::isDynamic(offset))
    offset = 0;

  // The elements lie from `first` to `last`. A dynamic stride steps over all
  // the dimensions laid out before it.
  int64_t first = offset, last = offset;
  for (bool dynamic : {false, true})
    for (auto [size, stride] : llvm::reverse(llvm::zip(array.shape, strides))) {
      if (ShapedType::isDynamic(stride) != dynamic)
        continue;
      if (dynamic)
        stride = last - first + 1;
      (stride < 0 ? first : last) += std::max<int64_t>(size - 1, 0) * stride;
    }
  first = std::min<int64_t>(first, 0);

  int width = runtime::getByteWidth(array.type);
  auto block =
      std::bit_cast<int64_t>(heap.allocate((last - first + 1) * width));
  if (!block)
    throw runtime::Error("an input needs more memory than the host has");
  SmallVector<int64_t> words = {block, block - first * width, offset};
  llvm::append_range(words, array.shape);
  llvm::append_range(words, strides);
  const std::byte *from = array.bytes.data();
  Descriptor{words.data(), array.shape.size()}.forEachElement(
      width, [&](std::byte *to) {
        std::memcpy(to, from, width);
        from += width;
      });
  return words;
}

Array copyOut(const int64_t *words, Type type) {
  Descriptor descriptor{words, size_t(getRank(type))};
  Array array(*getBufferType(type), descriptor.getShape().vec());
  int width = runtime::getByteWidth(array.type);
  std::byte *to = array.bytes.data();
  descriptor.forEachElement(
      width, [&](const std::byte *from) { to = std::copy_n(from, width, to); });
  // LLVM leaves the other bits of a narrow element's byte unspecified.
  if (int bits = runtime::getBitWidth(array.type); bits < 8)
    for (std::byte &byte : array.bytes)
      byte &= std::byte((1 << bits) - 1);
  return array;
}

} // namespace

struct CpuFunction::Compiled {
  FunctionType type;
  SmallVector<unsigned> writtenArguments;
  std::unique_ptr<CpuProgram> program;
};

CpuFunction::CpuFunction(std::unique_ptr<Compiled> compiled)
    : compiled(std::move(compiled)) {}

CpuFunction::~CpuFunction() = default;

std::unique_ptr<CpuFunction> CpuFunction::compile(func::FuncOp function,
                                                  ArrayRef<int> sparse) {
  if (failed(verifySignature(function)))
    return nullptr;
  PayloadCopy payload(function);
  auto messages = lowerForCpu(payload, sparse);
  if (failed(messages))
    return nullptr;
  auto program = CpuProgram::compile(*payload.module, std::move(*messages));
  if (!program)
    return nullptr;
  return std::unique_ptr<CpuFunction>(
      new CpuFunction(std::make_unique<Compiled>(function.getFunctionType(),
                                                 getWrittenArguments(function),
                                                 std::move(program))));
}

std::vector<Array> CpuFunction::run(std::span<const Array> inputs) const {
  FunctionType type = compiled->type;
  checkInputs(type.getInputs(), getArrayTypes(inputs));

  Heap heap;
  SmallVector<void *> pointers;
  SmallVector<int64_t> results;
  for (Type result : type.getResults())
    results.append(Descriptor::countWords(getRank(result)), 0);
  if (!results.empty())
    pointers.push_back(results.data());
  std::vector<SmallVector<int64_t>> arguments(inputs.size());
  for (auto [words, input, argument] :
       llvm::zip(arguments, inputs, type.getInputs())) {
    words = copyIn(input, argument, heap);
    pointers.push_back(words.data());
  }
  compiled->program->call(pointers, heap);

  std::vector<Array> outputs;
  const int64_t *words = results.data();
  for (Type result : type.getResults()) {
    outputs.push_back(copyOut(words, result));
    words += Descriptor::countWords(getRank(result));
  }
  for (unsigned position : compiled->writtenArguments)
    outputs.push_back(
        copyOut(arguments[position].data(), type.getInput(position)));
  return outputs;
}

} // namespace heddle::reference
