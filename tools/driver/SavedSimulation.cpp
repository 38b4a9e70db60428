// The file is a magic line, a checksum, and then fields: numbers in ULEB128,
// and strings after their lengths. The checksum covers the program too, so the
// format needs no version.

#include "tools/driver/SavedSimulation.h"

#include "runtime/bundle/ManifestJson.h"
#include "support/Message.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <fstream>

using namespace heddle::runtime;

namespace heddle::driver {

static constexpr llvm::StringLiteral kMagic = "heddle simulation\n";

/// What stands before these fields in a file.
static std::string getHeader(llvm::StringRef fields) {
  auto program = llvm::MemoryBuffer::getFile("/proc/self/exe", /*IsText=*/false,
                                             /*RequiresNullTerminator=*/false);
  if (!program)
    fail("cannot read /proc/self/exe: ", program.getError().message());
  return llvm::formatv("{0}{1:x-16}{2:x-16}\n", kMagic,
                       llvm::xxh3_64bits((*program)->getBuffer()),
                       llvm::xxh3_64bits(fields));
}

bool SavedSimulation::isAt(const std::string &path) {
  // To look into a pipe would use it up.
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored))
    return false;
  std::string start(kMagic.size(), 0);
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kMagic;
}

SavedSimulation SavedSimulation::read(const std::string &path,
                                      mlir::MLIRContext &context) {
  std::string contents = readFile(path);
  llvm::StringRef fields =
      llvm::StringRef(contents).substr(kMagic.size()).split('\n').second;
  if (!contents.starts_with(getHeader(fields)))
    fail("'", path,
         "' is damaged, or was saved by another build of Heddle; run its "
         "source with --save again");

  llvm::DataExtractor extractor(fields, /*IsLittleEndian=*/true,
                                /*AddressSize=*/8);
  uint64_t offset = 0;
  auto takeNumber = [&] { return extractor.getULEB128(&offset); };
  auto takeString = [&] {
    return extractor.getBytes(&offset, takeNumber()).str();
  };
  SavedSimulation saved;
  saved.threads = mlir::parseSourceString<mlir::ModuleOp>(
      takeString(), mlir::ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!saved.threads)
    throw std::logic_error("the kernels of a saved simulation do not parse");
  saved.bundle.manifest = parseManifest(takeString());
  for (uint64_t left = takeNumber(); left > 0; --left) {
    int buffer = takeNumber();
    saved.bundle.constants[buffer] = takeString();
  }
  saved.code.cpu = takeString();
  saved.code.object = takeString();
  saved.code.stackBytes = takeNumber();
  return saved;
}

void SavedSimulation::write(const std::string &path) const {
  std::string bytecode, fields;
  llvm::raw_string_ostream bytecodeOut(bytecode), out(fields);
  if (mlir::failed(mlir::writeBytecodeToFile(threads.get(), bytecodeOut)))
    throw std::logic_error("the lowered kernels have no bytecode");

  auto addNumber = [&](uint64_t number) { llvm::encodeULEB128(number, out); };
  auto addString = [&](llvm::StringRef text) {
    addNumber(text.size());
    out << text;
  };
  addString(bytecode);
  addString(printManifest(bundle.manifest));
  addNumber(bundle.constants.size());
  for (const auto &[buffer, contents] : bundle.constants) {
    addNumber(buffer);
    addString(contents);
  }
  addString(code.cpu);
  addString(code.object);
  addNumber(code.stackBytes);
  writeFile(path, getHeader(fields) + fields);
}

} // namespace heddle::driver
