// NumPy's .npy files.

#ifndef HEDDLE_RUNTIME_BUNDLE_NPY_H
#define HEDDLE_RUNTIME_BUNDLE_NPY_H

#include "runtime/bundle/Array.h"

#include <filesystem>
#include <string>

namespace heddle::runtime {

/// Reads versions 1 to 3, in either order and either byte order, as an array of
/// `type`. Floats are rounded to a float type; an integer type takes integers,
/// and refuses one that it cannot hold. Nothing in a file is packed: an i4 is
/// an int8 from -8 to 7, or a uint8 from 0 to 15.
Array parseNpy(std::string_view contents, ElementType type);

/// Floats that NumPy lacks become f32, which holds them exactly, and integers
/// become i8.
std::string printNpy(const Array &array);

/// The same for files. An error names the file.
Array readNpy(const std::filesystem::path &path, ElementType type);
void writeNpy(const std::filesystem::path &path, const Array &array);

/// For `readNpy` alone, and quick: a type that NumPy lacks keeps its bits, as
/// ml_dtypes saves it. The file is written in place.
void writeRawNpy(const std::filesystem::path &path, const Array &array);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_NPY_H
