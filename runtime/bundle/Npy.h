// NumPy's .npy files.

#ifndef HEDDLE_RUNTIME_BUNDLE_NPY_H
#define HEDDLE_RUNTIME_BUNDLE_NPY_H

#include "runtime/bundle/Array.h"

#include <filesystem>
#include <string>

namespace heddle::runtime {

/// Reads versions 1 to 3, in either order and either byte order, as an array of
/// `type`. Floats are rounded to a float type; an integer type takes integers,
/// and refuses one that it cannot hold.
Array parseNpy(std::string_view contents, ElementType type);

/// Floats that NumPy lacks (bf16 and fp8) become f32, which holds them exactly.
std::string printNpy(const Array &array);

/// The same for files. An error names the file.
Array readNpy(const std::filesystem::path &path, ElementType type);
void writeNpy(const std::filesystem::path &path, const Array &array);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_NPY_H
