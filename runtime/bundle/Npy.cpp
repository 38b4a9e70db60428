// Reads and writes the format that `numpy.lib.format` describes: a magic
// string, a version, a Python dictionary such as
//
//     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//
// and the elements.

#include "runtime/bundle/Npy.h"

#include "support/File.h"
#include "support/Message.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <set>

namespace heddle::runtime {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// NumPy's names, without the byte order.
constexpr std::pair<std::string_view, ElementType> kSharedTypes[] = {
    {"f2", ElementType::F16}, {"f4", ElementType::F32},
    {"f8", ElementType::F64}, {"b1", ElementType::I1},
    {"i1", ElementType::I8},  {"i2", ElementType::I16},
    {"i4", ElementType::I32}, {"i8", ElementType::I64},
};

std::optional<std::string_view> getNumpyName(ElementType type) {
  for (const auto &[name, shared] : kSharedTypes)
    if (shared == type)
      return name;
  return std::nullopt;
}

struct Header {
  std::string_view descriptor;
  bool isFortranOrder = false;
  std::vector<int64_t> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : text(text), rest(text) {}

  Header parse() {
    Header header;
    std::set<std::string_view> keys;
    parseItems("{", "}", [&] {
      std::string_view key = parseString();
      require(keys.insert(key).second && accept(":"), "a new key and ':'");
      if (key == "descr")
        header.descriptor = parseDescriptor();
      else if (key == "fortran_order")
        header.isFortranOrder = parseBoolean();
      else if (key == "shape")
        parseItems("(", ")", [&] { header.shape.push_back(parseSize()); });
      else
        require(false, "'descr', 'fortran_order' or 'shape'");
    });
    require(keys.size() == 3, "all of 'descr', 'fortran_order' and 'shape'");
    return header;
  }

private:
  void require(bool condition, std::string_view wanted) const {
    if (!condition)
      fail("its header is damaged: expected ", wanted, " at column ",
           text.size() - rest.size() + 1);
  }

  bool accept(std::string_view token) {
    while (!rest.empty() && std::isspace(static_cast<unsigned char>(rest[0])))
      rest.remove_prefix(1);
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  template <typename ParseItem>
  void parseItems(std::string_view open, std::string_view close,
                  ParseItem parseItem) {
    require(accept(open), concat("'", open, "'"));
    while (!accept(close)) {
      parseItem();
      if (!accept(","))
        return require(accept(close), concat("',' or '", close, "'"));
    }
  }

  std::string_view parseString() {
    char quote = accept("\"") ? '"' : '\'';
    require(quote == '"' || accept("'"), "a string");
    size_t length = rest.find(quote);
    require(length != std::string_view::npos, "the end of a string");
    std::string_view string = rest.substr(0, length);
    rest.remove_prefix(length + 1);
    return string;
  }

  std::string_view parseDescriptor() {
    if (accept("["))
      fail("it holds records; save an array of numbers");
    return parseString();
  }

  bool parseBoolean() {
    if (accept("True"))
      return true;
    require(accept("False"), "True or False");
    return false;
  }

  int64_t parseSize() {
    int64_t size = 0;
    auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), size);
    require(error == std::errc() && size >= 0, "a size");
    rest.remove_prefix(end - rest.data());
    accept("L"); // Python 2 wrote it.
    return size;
  }

  std::string_view text, rest;
};

/// Takes the header off the front of `contents`.
Header takeHeader(std::string_view &contents) {
  auto take = [&](size_t count) {
    if (contents.size() < count)
      fail("its header is cut short");
    std::string_view taken = contents.substr(0, count);
    contents.remove_prefix(count);
    return taken;
  };
  if (!contents.starts_with(kMagic))
    fail("it is not an .npy file; numpy.save writes one");
  int version = static_cast<uint8_t>(take(kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3)
    fail("its format version is ", version, "; Heddle reads versions 1 to 3");
  uint32_t length = 0;
  take(version == 1 ? 2 : 4).copy(reinterpret_cast<char *>(&length), 4);
  return HeaderParser(take(length)).parse();
}

/// Converts the elements of a file to the type that is wanted.
class ElementReader {
public:
  ElementReader(std::string_view descriptor, ElementType wanted)
      : wanted(wanted) {
    std::string_view name = descriptor;
    if (name.find_first_of("<>|=") == 0) {
      isBigEndian = name[0] == '>';
      name.remove_prefix(1);
    }
    for (const auto &[numpyName, type] : kSharedTypes)
      if (name == numpyName)
        stored = type;
    // The ml_dtypes package saves the types that NumPy lacks as plain bytes.
    if ((!getNumpyName(wanted) && name == concat("V", getByteWidth(wanted))) ||
        (wanted == ElementType::F8E5M2 && name == "f1"))
      stored = wanted;
    isUnsigned = name == "u1" || name == "u2" || name == "u4" || name == "u8";

    if (stored)
      width = getByteWidth(*stored);
    else if (isUnsigned)
      width = name[1] - '0';
    else if (name == concat("f", sizeof(long double)))
      width = sizeof(long double);
    else
      fail("its elements are '", descriptor, "', which do not convert to ",
           getName(wanted), "; save floats, integers or booleans");
  }

  bool isVerbatim() const {
    return stored == wanted && !isBigEndian && getPacking(wanted) == 1;
  }

  void convert(const char *from, std::byte *to) const {
    std::byte element[16] = {};
    std::memcpy(element, from, width);
    if (isBigEndian)
      std::reverse(element, element + width);
    // MLIR's integers have no sign, so an unsigned one of the same width fits.
    if (stored == wanted ||
        (isUnsigned && !isFloat(wanted) && wanted != ElementType::I1 &&
         width == getByteWidth(wanted))) {
      if (getPacking(wanted) > 1 &&
          (element[0] >> getBitWidth(wanted)) != std::byte{0})
        refuse(std::to_integer<int>(element[0]));
      std::memcpy(to, element, width);
      return;
    }
    double value = stored       ? loadElement(*stored, element)
                   : isUnsigned ? load<uint64_t>(element)
                                : load<long double>(element);
    storeElement(wanted, to, value);
    if (!mayRound(value) && (loadElement(wanted, to) != value ||
                             (!isFloat(wanted) && value >= 0x1p63)))
      refuse(value);
  }

  int64_t width = 0;

private:
  /// An f4E2M1FN or an f8E8M0FNU is often kept as an integer with its bits, and
  /// rounding that integer would hide the slip.
  bool mayRound(double value) const {
    bool isInteger = isUnsigned || (stored && !isFloat(*stored));
    if (wanted == ElementType::F4E2M1FN)
      return !isInteger && !std::isnan(value);
    if (wanted == ElementType::F8E8M0FNU)
      return !isInteger && (value > 0 || std::isnan(value));
    return isFloat(wanted);
  }

  [[noreturn]] void refuse(double value) const {
    std::string remedy;
    if (isFloat(wanted)) {
      remedy = "; save each element's value as a float, not its bits";
    } else if (getPacking(wanted) > 1) {
      int half = 1 << (getBitWidth(wanted) - 1);
      remedy = concat("; save one in each element, as an int8 from ", -half,
                      " to ", half - 1, " or a uint8 from 0 to ", 2 * half - 1);
    }
    fail("it holds ", value, ", which is not an ", getName(wanted), remedy);
  }

  template <typename T>
  static double load(const std::byte *from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  ElementType wanted;
  /// Nothing for an unsigned integer or a `long double`.
  std::optional<ElementType> stored;
  bool isUnsigned = false;
  bool isBigEndian = false;
};

int64_t getFortranPosition(const std::vector<int64_t> &shape, int64_t index) {
  int64_t position = 0;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    position = position * shape[dimension] + index % shape[dimension];
    index /= shape[dimension];
  }
  return position;
}

/// All that stands before the elements, whose type NumPy calls `name`.
std::string printHeader(std::string_view name, const Array &array) {
  std::string header =
      concat("{'descr': '", getByteWidth(array.type) == 1 ? "|" : "<", name,
             "', 'fortran_order': False, 'shape': (", join(array.shape),
             array.shape.size() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes, after a newline.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';
  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(header.size() % 256),
               static_cast<char>(header.size() / 256)};
  return contents + header;
}

} // namespace

Array parseNpy(std::string_view contents, ElementType type) {
  Header header = takeHeader(contents);
  ElementReader reader(header.descriptor, type);
  int64_t count = countElements(header.shape);
  if (count * reader.width != std::ssize(contents))
    fail("its shape ", formatList(header.shape), " of '", header.descriptor,
         "' takes ", count * reader.width, " bytes, but it has ",
         contents.size());

  Array array(type, header.shape);
  if (reader.isVerbatim() && !header.isFortranOrder) {
    contents.copy(reinterpret_cast<char *>(array.bytes.data()),
                  contents.size());
    return array;
  }
  for (int64_t index = 0; index < count; ++index) {
    int64_t position =
        header.isFortranOrder ? getFortranPosition(header.shape, index) : index;
    reader.convert(&contents[position * reader.width],
                   &array.bytes[index * getByteWidth(type)]);
  }
  return array;
}

std::string printNpy(const Array &array) {
  std::optional<std::string_view> name = getNumpyName(array.type);
  if (!name) {
    Array widened(isFloat(array.type) ? ElementType::F32 : ElementType::I8,
                  array.shape);
    for (int64_t index = 0; index < array.size(); ++index)
      widened.set(index, array.get(index));
    return printNpy(widened);
  }

  std::string contents = printHeader(*name, array);
  contents.append(reinterpret_cast<const char *>(array.bytes.data()),
                  array.bytes.size());
  return contents;
}

Array readNpy(const std::filesystem::path &path, ElementType type) {
  std::string contents = readFile(path);
  try {
    return parseNpy(contents, type);
  } catch (const Error &error) {
    fail("cannot read ", path.string(), ": ", error.what());
  }
}

void writeNpy(const std::filesystem::path &path, const Array &array) {
  writeFile(path, printNpy(array));
}

void writeRawNpy(const std::filesystem::path &path, const Array &array) {
  std::string raw = concat("V", getByteWidth(array.type));
  std::ofstream file(path, std::ios::binary);
  file << printHeader(getNumpyName(array.type).value_or(raw), array);
  file.write(reinterpret_cast<const char *>(array.bytes.data()),
             std::ssize(array.bytes));
  file.close();
  if (!file)
    fail("cannot write ", path.string(), ": ", std::strerror(errno));
}

} // namespace heddle::runtime
