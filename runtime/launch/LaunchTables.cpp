// Fills the launcher's tables from a manifest.

#include "runtime/launch/LaunchTables.h"

#include "runtime/bundle/Image.h"
#include "runtime/bundle/Workspace.h"
#include "support/Message.h"

#include <algorithm>
#include <tuple>

namespace heddle::runtime {

using launcher::Size;
using Role = Buffer::Role;

static_assert(Workspace::kAlignment == launcher::kWorkspaceAlignment);

static launcher::MapType getMapType(ElementType type, bool tf32) {
  switch (type) {
  case ElementType::F16:
    return launcher::kFLOAT16;
  case ElementType::BF16:
    return launcher::kBFLOAT16;
  case ElementType::F32:
    return tf32 ? launcher::kTFLOAT32 : launcher::kFLOAT32;
  case ElementType::F64:
    return launcher::kFLOAT64;
  case ElementType::I16:
    return launcher::kUINT16;
  case ElementType::I32:
    return launcher::kINT32;
  case ElementType::I64:
    return launcher::kINT64;
  default:
    return launcher::kUINT8;
  }
}

std::string describeBuffer(const Manifest &manifest, int buffer) {
  const std::string &name = manifest.buffers[buffer].name;
  Role role = manifest.buffers[buffer].role;
  if (role == Role::Constant)
    return concat("the constant '", name, "'");
  std::vector<int> peers =
      role == Role::Output ? manifest.getOutputs() : manifest.getInputs();
  return concat(role == Role::Output ? "output " : "input ",
                std::ranges::find(peers, buffer) - peers.begin(), " ('", name,
                "')");
}

class LaunchTables::Builder {
public:
  Builder(const Bundle &bundle, LaunchTables &tables)
      : bundle(bundle), manifest(bundle.manifest), tables(tables) {}

  void build() {
    launcher::Function &function = tables.function;
    function.target = manifest.target.c_str();
    function.ptx = findCode("ptx");
    function.cubin = findCode("cubin");
    function.hsaco = findCode("hsaco");
    keep(nameSizes(), function.sizeNames, function.sizeCount);

    addBuffers({Role::Input, Role::Output, Role::InOut});
    tables.argumentCount = buffers.size();
    addBuffers({Role::Constant});
    std::vector<launcher::Variant> variants;
    for (const Variant &variant : manifest.variants)
      variants.push_back(translate(variant));

    keep(std::move(variants), function.variants, function.variantCount);
    keep(std::move(buffers), function.buffers, function.bufferCount);
    keep(std::move(kernels), function.kernels, function.kernelCount);
    keep(std::move(terms), function.terms, function.termCount);
  }

private:
  /// Gives the value to the tables, and returns its address there.
  template <typename T>
  const T *keep(T value) {
    auto kept = std::make_shared<const T>(std::move(value));
    tables.arrays.push_back(kept);
    return kept.get();
  }

  template <typename T>
  void keep(std::vector<T> values, const T *&array, int &count) {
    count = values.size();
    array = keep(std::move(values))->data();
  }

  const char *findCode(const std::string &extension) const {
    auto code = bundle.code.find(extension);
    return code == bundle.code.end() ? nullptr : code->second.c_str();
  }

  /// Gives a slot to each name that the inputs bind.
  std::vector<const char *> nameSizes() {
    std::vector<const char *> names;
    for (int input : manifest.getInputs()) {
      const Buffer &buffer = manifest.buffers[input];
      for (const auto &numbers :
           {buffer.shape, buffer.strides, {buffer.offset}})
        for (const Expr &number : numbers)
          if (std::optional<std::string> name = number.getName();
              name && name != kMultiprocessors &&
              sizeSlots.emplace(*name, sizeSlots.size() + 1).second)
            names.push_back(keep(*name)->c_str());
    }
    return names;
  }

  /// Equal terms share a slot, so that a launch computes each once.
  Size add(const launcher::Term &term) {
    auto [entry, isNew] = termSlots.try_emplace(
        {term.countsMultiprocessors, term.kernel, term.op, term.lhs.slot,
         term.lhs.constant, term.rhs.slot, term.rhs.constant},
        sizeSlots.size() + terms.size() + 1);
    if (isNew)
      terms.push_back(term);
    return {.slot = entry->second};
  }

  /// `kernel` says whose multiprocessors the expression counts.
  Size translate(const Expr &expr, int kernel = launcher::kWholeGpu) {
    if (const Expr::Operation *operation = expr.getOperation())
      return add({.op = static_cast<launcher::Operator>(operation->op),
                  .lhs = translate(operation->lhs, kernel),
                  .rhs = translate(operation->rhs, kernel)});
    if (std::optional<int64_t> constant = expr.getConstant())
      return {.constant = *constant};
    if (expr.getName() == kMultiprocessors)
      return add({.countsMultiprocessors = true, .kernel = kernel});
    return {.slot = sizeSlots.at(*expr.getName())};
  }

  const Size *translateEach(const std::vector<Expr> &exprs) {
    std::vector<Size> sizes;
    for (const Expr &expr : exprs)
      sizes.push_back(translate(expr));
    return keep(std::move(sizes))->data();
  }

  void addBuffers(std::initializer_list<Role> roles) {
    for (int i = 0; i < std::ssize(manifest.buffers); ++i) {
      const Buffer &buffer = manifest.buffers[i];
      if (!std::ranges::count(roles, buffer.role))
        continue;
      // A product reads each element of its operands many times.
      const std::optional<Problem> &problem = manifest.problem;
      bool isOperand = problem && (i == problem->a || i == problem->b);
      auto constant = bundle.constants.find(i);
      std::string_view contents;
      if (constant != bundle.constants.end())
        contents = constant->second;
      tables.positions.push_back(i);
      buffers.push_back(
          {.name = keep(describeBuffer(manifest, i))->c_str(),
           .isWritten =
               buffer.role == Role::Output || buffer.role == Role::InOut,
           .mayBeOverwritten = buffer.role == Role::Input && !isOperand,
           .elementBytes = getByteWidth(buffer.type),
           .packing = getPacking(buffer) > 1 ? getPacking(buffer) : 0,
           .alignment = buffer.alignment,
           .rank = static_cast<int>(buffer.shape.size()),
           .shape = translateEach(buffer.shape),
           .strides = translateEach(buffer.strides),
           .offset = translate(buffer.offset),
           .contents = contents.data(),
           .contentBytes = contents.size()});
    }
  }

  launcher::Variant translate(const Variant &variant) {
    Workspace workspace(manifest, variant);
    launcher::Variant result = {.firstKernel = static_cast<int>(kernels.size()),
                                .kernelCount =
                                    static_cast<int>(variant.kernels.size()),
                                .workspaceBytes = translate(workspace.bytes)};
    std::vector<launcher::Guard> guards;
    for (const Expr &guard : variant.guards)
      guards.push_back(
          {translate(guard), keep(manifest.describeNeed(guard))->c_str()});
    keep(std::move(guards), result.guards, result.guardCount);
    for (const Kernel &kernel : variant.kernels)
      addKernel(kernel, workspace);
    return result;
  }

  void addKernel(const Kernel &kernel, const Workspace &workspace) {
    int owner = std::ranges::max(kernel.cluster) > 1
                    ? static_cast<int>(kernels.size())
                    : launcher::kWholeGpu;
    launcher::Kernel &result = kernels.emplace_back(
        launcher::Kernel{.name = kernel.name.c_str(),
                         .sharedBytes = static_cast<int>(kernel.sharedBytes),
                         .overlaps = kernel.overlaps});
    for (int axis = 0; axis < 3; ++axis) {
      result.grid[axis] = translate(kernel.grid[axis], owner);
      result.block[axis] = kernel.block[axis];
      result.cluster[axis] = kernel.cluster[axis];
    }
    std::vector<launcher::Parameter> parameters;
    for (const Parameter &parameter : kernel.parameters) {
      if (const auto *pointer = std::get_if<PointerParameter>(&parameter))
        parameters.push_back(pointTo(pointer->buffer, workspace));
      else if (const auto *map = std::get_if<TensorMapParameter>(&parameter))
        parameters.push_back(translate(*map, owner, workspace));
      else
        parameters.push_back(
            {.kind = launcher::kScalar,
             .value =
                 translate(std::get<ScalarParameter>(parameter).value, owner)});
    }
    keep(std::move(parameters), result.parameters, result.parameterCount);
    tables.mostParameters =
        std::max(tables.mostParameters, result.parameterCount);
  }

  launcher::Parameter pointTo(int buffer, const Workspace &workspace) {
    // A scratch buffer is not among them, and so gets the workspace's number.
    int index =
        std::ranges::find(tables.positions, buffer) - tables.positions.begin();
    auto offset = workspace.offsets.find(buffer);
    return {.kind = launcher::kPointer,
            .buffer = index,
            .value = offset == workspace.offsets.end()
                         ? Size()
                         : translate(offset->second)};
  }

  launcher::Parameter translate(const TensorMapParameter &map, int kernel,
                                const Workspace &workspace) {
    ElementType type = manifest.buffers[map.buffer].type;
    launcher::TensorMap result = {.type = getMapType(type, map.tf32),
                                  .swizzleBytes =
                                      static_cast<int>(map.swizzleBytes),
                                  .rank = static_cast<int>(map.sizes.size())};
    for (int dim = 0; dim < result.rank; ++dim) {
      result.sizes[dim] = translate(map.sizes[dim], kernel);
      result.box[dim] = map.box[dim];
      if (dim > 0)
        result.strideBytes[dim - 1] = translate(map.strides[dim - 1], kernel);
    }
    launcher::Parameter parameter = pointTo(map.buffer, workspace);
    parameter.kind = launcher::kTensorMap;
    parameter.map = keep(result);
    if (map.offset != 0)
      parameter.value =
          add({.op = launcher::kAdd,
               .lhs = parameter.value,
               .rhs = translate({Expr::Op::Mul, map.offset, getByteWidth(type)},
                                kernel)});
    return parameter;
  }

  const Bundle &bundle;
  const Manifest &manifest;
  LaunchTables &tables;

  std::vector<launcher::Buffer> buffers;
  std::vector<launcher::Kernel> kernels;
  std::vector<launcher::Term> terms;
  std::map<std::string, int> sizeSlots;
  std::map<std::tuple<bool, int, int, int, int64_t, int, int64_t>, int>
      termSlots;
};

LaunchTables::LaunchTables(const Bundle &bundle) {
  bundle.manifest.validate();
  Builder(bundle, *this).build();
}

} // namespace heddle::runtime
