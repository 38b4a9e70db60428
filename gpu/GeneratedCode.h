// What a vendor's back end makes of per-thread IR.

#ifndef HEDDLE_GPU_GENERATEDCODE_H
#define HEDDLE_GPU_GENERATEDCODE_H

#include <map>
#include <string>

namespace heddle {

struct GeneratedCode {
  /// Optimized LLVM IR, if it was asked for.
  std::string llvmIR;
  /// PTX, or AMDGPU assembly.
  std::string assembly;
  /// What the assembler said about registers and spills, if one was found.
  std::string report;
  /// For `Bundle::code`.
  std::map<std::string, std::string> files;
};

enum class CodeLevel { LLVM, Assembly, Binary };

} // namespace heddle

#endif // HEDDLE_GPU_GENERATEDCODE_H
