// Questions about a manifest, and whether its parts agree with each other.

#include "runtime/bundle/Manifest.h"

#include "runtime/bundle/Image.h"
#include "support/Message.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::runtime {
namespace {

using Role = Buffer::Role;

class Validator {
public:
  explicit Validator(const Manifest &manifest) : manifest(manifest) {
    names.emplace(kMultiprocessors);
    for (int input : manifest.getInputs()) {
      const Buffer &buffer = manifest.buffers[input];
      for (const auto &numbers :
           {buffer.shape, buffer.strides, {buffer.offset}})
        for (const Expr &number : numbers)
          if (std::optional<std::string> name = number.getName())
            names.insert(*name);
    }
  }

  void validate(const Buffer &buffer) {
    subject = concat("buffer '", buffer.name, "'");
    if (buffer.strides.size() != buffer.shape.size())
      refuse("has ", formatCount(buffer.shape.size(), "dimension"), " but ",
             formatCount(buffer.strides.size(), "stride"));
    if (buffer.alignment < 1 ||
        !std::has_single_bit<uint64_t>(buffer.alignment))
      refuse("has an alignment of ", buffer.alignment,
             ", which is not a power of two");
    for (const Expr &size : buffer.shape)
      if (size.getConstant().value_or(0) < 0)
        refuse("has a size of ", size);
    validateEach(buffer.shape);
    validateEach(buffer.strides);
    validate(buffer.offset);
  }

  void validate(const Variant &variant) {
    subject = "a guard";
    validateEach(variant.guards);
    validateEach(variant.kernels);
  }

  void validate(const Problem &problem) {
    subject = "the problem";
    validateEach(std::array{problem.batch, problem.m, problem.n, problem.k});
    for (int buffer : {problem.a, problem.b, problem.c.value_or(0), problem.d})
      validateReference(buffer);
    const Buffer &d = manifest.buffers[problem.d];
    if (d.role != Role::Output && d.role != Role::InOut)
      refuse("has its result in '", d.name, "', which is not an output");
    if (problem.layout.size() != 2 ||
        problem.layout.find_first_not_of("nt") != std::string::npos)
      refuse("has the layout '", problem.layout, "', not nn, nt, tn or tt");
  }

  void validate(const Check &check) {
    subject = "a check";
    std::vector<int64_t> sizes;
    for (int output : manifest.getOutputs())
      sizes.push_back(
          countElements(evaluate(manifest.buffers[output].shape, check.sizes)));
    for (const Check::Sample &sample : check.samples) {
      if (sample.output < 0 || sample.output >= std::ssize(sizes))
        refuse("samples output ", sample.output, ", but the function has ",
               formatCount(sizes.size(), "output"));
      if (sample.index < 0 || sample.index >= sizes[sample.output])
        refuse("samples element ", sample.index, " of an output that has ",
               sizes[sample.output]);
      if (std::isfinite(sample.value) &&
          (!std::isfinite(sample.tolerance) || sample.tolerance < 0))
        refuse("has a tolerance of ", sample.tolerance,
               ", which must be finite and not negative");
    }
  }

  template <typename Range>
  void validateEach(const Range &parts) {
    for (const auto &part : parts)
      validate(part);
  }

private:
  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    fail(subject, " ", parts...);
  }

  void validateReference(int buffer) {
    if (buffer < 0 || buffer >= std::ssize(manifest.buffers))
      refuse("names buffer ", buffer, ", but the manifest has ",
             formatCount(manifest.buffers.size(), "buffer"));
  }

  void validate(const Expr &expr) {
    for (const std::string &name : expr.getNames())
      if (!names.contains(name))
        refuse("uses the size '", name, "', which no input's shape binds");
  }

  void validate(const Kernel &kernel) {
    subject = concat("kernel '", kernel.name, "'");
    validateEach(kernel.grid);
    for (const auto &sizes : {kernel.block, kernel.cluster})
      if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > 65536)
        refuse("has a block or a cluster of ", formatList(sizes));
    if (kernel.sharedBytes < 0 || kernel.sharedBytes > INT32_MAX)
      refuse("has ", kernel.sharedBytes, " bytes of shared memory");
    for (const Parameter &parameter : kernel.parameters)
      std::visit([&](const auto &kind) { validate(kind); }, parameter);
  }

  void validate(const PointerParameter &pointer) {
    validateReference(pointer.buffer);
  }

  void validate(const ScalarParameter &scalar) { validate(scalar.value); }

  /// The limits are those of `cuTensorMapEncodeTiled`.
  void validate(const TensorMapParameter &map) {
    validateReference(map.buffer);
    size_t rank = map.sizes.size();
    if (rank < 1 || rank > 5 || map.box.size() != rank ||
        map.strides.size() != rank - 1)
      refuse("has a tensor map with ", formatCount(rank, "size"), ", ",
             formatCount(map.strides.size(), "stride"), " and a box of ",
             formatList(map.box),
             "; it needs 1 to 5 sizes, as many in the box, one stride fewer");
    if (std::ranges::min(map.box) < 1 || std::ranges::max(map.box) > 256)
      refuse("has a tensor map with a box of ", formatList(map.box),
             "; each side must be 1 to 256");
    if (!std::ranges::count(std::array{0, 32, 64, 128}, map.swizzleBytes))
      refuse("has a swizzle of ", map.swizzleBytes,
             " bytes, not 0, 32, 64 or 128");
    if (ElementType type = manifest.buffers[map.buffer].type;
        map.tf32 && type != ElementType::F32)
      refuse("has a tensor map that rounds ", getName(type),
             " to TF32, which only f32 can be");
    validate(map.offset);
    validateEach(map.sizes);
    validateEach(map.strides);
  }

  const Manifest &manifest;
  std::set<std::string> names;
  std::string subject;
};

} // namespace

std::set<int> Kernel::getBuffers() const {
  std::set<int> buffers;
  for (const Parameter &parameter : parameters) {
    if (auto *pointer = std::get_if<PointerParameter>(&parameter))
      buffers.insert(pointer->buffer);
    else if (auto *map = std::get_if<TensorMapParameter>(&parameter))
      buffers.insert(map->buffer);
  }
  return buffers;
}

std::vector<int> Manifest::getInputs() const {
  std::vector<int> inputs;
  for (int i = 0; i < std::ssize(buffers); ++i)
    if (buffers[i].role == Role::Input || buffers[i].role == Role::InOut)
      inputs.push_back(i);
  return inputs;
}

std::vector<int> Manifest::getOutputs() const {
  std::vector<int> outputs;
  for (Role role : {Role::Output, Role::InOut})
    for (int i = 0; i < std::ssize(buffers); ++i)
      if (buffers[i].role == role)
        outputs.push_back(i);
  return outputs;
}

std::string Manifest::describeNeed(const Expr &guard) const {
  auto reason = std::ranges::find(reasons, guard, &Reason::guard);
  return reason == reasons.end() ? guard.str()
                                 : concat(guard, " (", reason->text, ")");
}

const Variant &Manifest::selectVariant(const Bindings &bindings) const {
  std::vector<std::string> failed;
  for (const Variant &variant : variants) {
    auto guard = std::ranges::find_if(variant.guards, [&](const Expr &guard) {
      return guard.evaluate(bindings) == 0;
    });
    if (guard == variant.guards.end())
      return variant;
    if (std::string need = describeNeed(*guard);
        !std::ranges::count(failed, need))
      failed.push_back(need);
  }
  std::vector<std::string> sizes;
  sizes.reserve(bindings.size());
  for (const auto &[size, value] : bindings)
    sizes.push_back(concat(size, " = ", value));
  fail("no variant of '", name, "' serves ", join(sizes), "; it needs ",
       join(failed, ", or "));
}

void Manifest::validate() const {
  if (name.empty() || name.find_first_of({'/', '\0'}) != std::string::npos)
    fail("the function's name '", name,
         "' cannot be the stem of a file name; compile with another --name");
  if (variants.empty())
    fail("the manifest has no variant");
  Validator validator(*this);
  validator.validateEach(buffers);
  validator.validateEach(variants);
  if (problem)
    validator.validate(*problem);
  validator.validateEach(checks);
}

} // namespace heddle::runtime
