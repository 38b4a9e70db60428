// Manifests, arrays and matchers that the runtime's tests share.

#ifndef HEDDLE_TESTS_RUNTIME_FIXTURES_H
#define HEDDLE_TESTS_RUNTIME_FIXTURES_H

#include "runtime/bundle/Bundle.h"
#include "support/Error.h"

#include <gmock/gmock.h>
#include <random>

/// The statement throws an `Error` whose message has that text in it.
#define EXPECT_ERROR(statement, text)                                          \
  EXPECT_THAT([&] { statement; },                                              \
              ::testing::ThrowsMessage<::heddle::runtime::Error>(              \
                  ::testing::HasSubstr(text)))

namespace heddle::testing {

using namespace runtime;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Role = Buffer::Role;
using enum ElementType;

inline constexpr const char *kStoredBundle = "tests/runtime/Inputs/format1";

/// Row-major and dense.
inline Buffer makeBuffer(std::string name, Role role, ElementType type,
                         std::vector<Expr> shape) {
  std::vector<Expr> strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;)
    strides[i - 1] = Expr(Expr::Op::Mul, strides[i], shape[i]);
  return {std::move(name), role, type, std::move(shape), strides, 0};
}

/// One kernel of that name, which takes the address of each buffer.
inline Bundle makeBundle(const std::string &name, const std::string &target,
                         std::vector<Buffer> buffers) {
  Bundle bundle;
  bundle.manifest.name = name;
  bundle.manifest.target = target;
  Kernel &kernel =
      bundle.manifest.variants.emplace_back().kernels.emplace_back();
  kernel.name = name;
  for (int i = 0; i < std::ssize(buffers); ++i)
    kernel.parameters.emplace_back(PointerParameter{i});
  bundle.manifest.buffers = std::move(buffers);
  if (target.starts_with("gfx"))
    bundle.code = {{"hsaco", "the HSACO"}};
  else
    bundle.code = {{"ptx", "the PTX"}, {"cubin", "the cubin"}};
  return bundle;
}

inline Array makeArray(ElementType type, std::vector<int64_t> shape,
                       const std::vector<double> &values) {
  Array array(type, std::move(shape));
  for (int64_t i = 0; i < array.size(); ++i)
    array.set(i, values.at(i));
  return array;
}

inline std::vector<double> getValues(const Array &array) {
  std::vector<double> values(array.size());
  for (int64_t i = 0; i < array.size(); ++i)
    values[i] = array.get(i);
  return values;
}

/// New and empty.
inline std::filesystem::path makeFolder() {
  static int count = 0;
  std::filesystem::path folder =
      ::testing::TempDir() + "/folder" + std::to_string(count++);
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  return folder;
}

/// Damages `text` in a few places: with a random byte, a gap, a piece of itself
/// or one of the `words`.
inline std::string mutate(std::string text, std::mt19937 &random,
                          const std::vector<std::string> &words) {
  for (int edits = 1 + random() % 2; edits > 0 && !text.empty(); --edits) {
    size_t at = random() % text.size(), length = random() % 8;
    size_t digit = text.find_first_of("0123456789", at);
    const std::string &word = words[random() % words.size()];
    switch (random() % 5) {
    case 0:
      text[at] = random();
      break;
    case 1:
      text.erase(at, length);
      break;
    case 2:
      text.insert(at, text.substr(random() % text.size(), length));
      break;
    case 3:
      text.replace(at, length, word);
      break;
    default:
      text.replace(std::min(digit, text.size()), 1, word);
    }
  }
  return text;
}

} // namespace heddle::testing

#endif // HEDDLE_TESTS_RUNTIME_FIXTURES_H
