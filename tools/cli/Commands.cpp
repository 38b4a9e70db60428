// The sizes, inputs and outputs that a command line asks for.

#include "tools/cli/Commands.h"

#include "runtime/bundle/Image.h"
#include "runtime/bundle/Npy.h"
#include "support/Message.h"
#include "support/ParseInteger.h"
#include "support/Progress.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace heddle::runtime {
namespace {

/// The whole numbers, or the `NAME=SIZE` pairs, in the value of a `--shape`.
std::vector<std::pair<std::string, int64_t>>
parseShape(const std::string &text) {
  bool hasNames = text.find('=') != std::string::npos;
  char separator = hasNames || text.find(',') != std::string::npos ? ',' : 'x';
  std::vector<std::pair<std::string, int64_t>> sizes;
  for (auto part : std::views::split(text, separator)) {
    std::string_view item(part.begin(), part.end());
    size_t digits = item.find('=') + 1;
    int64_t size = parseInteger<int64_t>(item.substr(digits)).value_or(-1);
    if (size < 0 || (hasNames && digits < 2))
      throw UsageError(concat("--shape takes an input's shape, such as 200x64, "
                              "or sizes by name, such as M=200,K=64, not '",
                              text, "'"));
    sizes.emplace_back(item.substr(0, hasNames ? digits - 1 : 0), size);
  }
  return sizes;
}

/// Adds the sizes that this shape gives to the buffer's names. `source` is
/// where it came from.
void bindShape(const Buffer &buffer, const std::vector<int64_t> &shape,
               const std::string &source, Bindings &sizes) {
  std::vector<Expr> needed = buffer.shape;
  for (Expr &size : needed)
    if (auto name = size.getName(); name && sizes.contains(*name))
      size = sizes[*name];
  bool fits = shape.size() == needed.size();
  for (size_t i = 0; fits && i < shape.size(); ++i) {
    if (std::optional<std::string> name = needed[i].getName())
      fits = sizes.emplace(*name, shape[i]).first->second == shape[i];
    else
      fits = needed[i].getConstant().value_or(shape[i]) == shape[i];
  }
  if (!fits)
    fail("the input '", buffer.name, "' must have the shape ",
         formatList(buffer.shape),
         needed == buffer.shape ? "" : ", here " + formatList(needed), ", but ",
         source, " has ", formatList(shape));
}

std::string summarize(const Array &array) {
  double least = INFINITY, most = -INFINITY;
  int64_t nans = 0;
  for (int64_t index = 0, size = array.size(); index < size; ++index) {
    double value = array.get(index);
    nans += std::isnan(value);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return concat(formatList(array.shape), " of ", getName(array.type),
                least <= most ? concat(", from ", least, " to ", most) : "",
                nans ? ", with " + formatCount(nans, "NaN") : "");
}

} // namespace

Option getInputOption() {
  return {.name = "--input",
          .value = "X.npy",
          .help = "The next input; those left out are random",
          .repeats = true,
          .path = Option::Path::Read};
}

Option getSeedOption() {
  return {.name = "--seed",
          .value = "N",
          .help = "The seed of the random inputs (default: 0)"};
}

Option getShapeOption() {
  return {.name = "--shape",
          .value = "SIZES",
          .help = "Dynamic sizes: the next such input's shape (200x64), or by "
                  "name (M=200,K=64)",
          .repeats = true};
}

Bindings getSizes(const Manifest &manifest, const Arguments &arguments,
                  Bindings known) {
  std::vector<const Buffer *> inputs, dynamicInputs;
  std::vector<std::string> names;
  for (int input : manifest.getInputs()) {
    const Buffer *buffer = inputs.emplace_back(&manifest.buffers[input]);
    if (!std::ranges::all_of(buffer->shape, [](const Expr &size) {
          return size.getConstant().has_value();
        }))
      dynamicInputs.push_back(buffer);
    for (const Expr &size : buffer->shape)
      if (auto name = size.getName(); name && !std::ranges::count(names, *name))
        names.push_back(*name);
  }

  std::vector<std::vector<int64_t>> shapes;
  for (const std::string &text : arguments.getAll("--shape")) {
    std::vector<int64_t> shape;
    for (const auto &[name, size] : parseShape(text)) {
      if (name.empty())
        shape.push_back(size);
      else if (!std::ranges::count(names, name))
        fail("--shape names the size '", name, "', but '", manifest.name,
             "' has ", names.empty() ? "no dynamic size" : join(names));
      else if (known.emplace(name, size).first->second != size)
        fail("--shape makes ", name, " ", size, ", but it is already ",
             known[name]);
    }
    if (!shape.empty())
      shapes.push_back(shape);
  }
  // A shape for every input, static ones included, is as good.
  const auto &shaped = shapes.size() == inputs.size() ? inputs : dynamicInputs;
  if (shapes.size() > shaped.size())
    fail("--shape gives ", formatCount(shapes.size(), "shape"), ", but '",
         manifest.name, "' has ", formatCount(shaped.size(), "input"),
         " with dynamic sizes");
  for (size_t i = 0; i < shapes.size(); ++i)
    bindShape(*shaped[i], shapes[i], "--shape", known);

  std::erase_if(names,
                [&](const std::string &name) { return known.contains(name); });
  if (!names.empty())
    fail("'", manifest.name, "' has dynamic sizes; give them with --shape ",
         join(names, "=SIZE,"), "=SIZE");
  return known;
}

std::vector<Option> getRunOptions() {
  return {getInputOption(),
          {.name = "--output",
           .value = "Y.npy",
           .help = "Where to write the next output",
           .repeats = true,
           .path = Option::Path::Written},
          getSeedOption(),
          getShapeOption()};
}

std::vector<Option> getBenchOptions() {
  return {{.name = "--json", .help = "Print JSON, with a line for each result"},
          getSeedOption(),
          getShapeOption()};
}

GivenInputs::GivenInputs(const Manifest &manifest, const Arguments &arguments) {
  const std::vector<std::string> &files = arguments.getAll("--input");
  std::vector<int> buffers = manifest.getInputs();
  if (files.size() > buffers.size())
    fail("'", manifest.name, "' takes ", formatCount(buffers.size(), "input"),
         ", but --input names ", formatCount(files.size(), "file"));
  for (const std::string &file : files) {
    const Buffer &buffer = manifest.buffers[buffers[arrays.size()]];
    arrays.push_back(readNpy(file, buffer.type));
    bindShape(buffer, arrays.back().shape, file, sizes);
  }
  sizes = getSizes(manifest, arguments, sizes);
}

std::vector<Array> getInputs(const Manifest &manifest,
                             const Arguments &arguments, const Fitter &fit) {
  GivenInputs given(manifest, arguments);
  std::vector<int> buffers = manifest.getInputs();
  std::optional<std::vector<Adjustment>> fitted;
  if (fit && !std::all_of(buffers.begin() + std::ssize(given.arrays),
                          buffers.end(), [&](int buffer) {
                            return isFloat(manifest.buffers[buffer].type);
                          }))
    fitted = fit(given);
  RandomInputs random = getUsualInputs(
      manifest, arguments.getNumber("--seed").value_or(0), std::move(fitted));
  return drawInputs(manifest, random, given.sizes, std::move(given.arrays));
}

int runFunction(Executor &executor, const Arguments &arguments,
                std::ostream &out, const Fitter &fit) {
  const Manifest &manifest = executor.getBundle().manifest;
  const std::vector<std::string> &files = arguments.getAll("--output");
  if (size_t count = manifest.getOutputs().size(); files.size() > count)
    fail("'", manifest.name, "' has ", formatCount(count, "output"),
         ", but --output names ", formatCount(files.size(), "file"));

  std::vector<Array> outputs = withProgress("running @" + manifest.name, [&] {
    return execute(executor, getInputs(manifest, arguments, fit));
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i < files.size())
      writeNpy(files[i], outputs[i]);
    out << "output " << i << ": " << summarize(outputs[i])
        << (i < files.size() ? "; written to " + files[i] : "") << "\n";
  }
  return kSuccess;
}

} // namespace heddle::runtime
