#include "interpreter/Sources.h"

#include "interpreter/BareSteps.h"
#include "interpreter/Brackets.h"
#include "interpreter/FormatVersion.h"
#include "interpreter/Limits.h"
#include "interpreter/UnknownOps.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/StringSaver.h"

#include <sys/mman.h>
#include <thread>

using namespace mlir;

namespace heddle::interpreter {

static bool isHandle(Value value) {
  return isa<transform::TransformHandleTypeInterface,
             transform::TransformValueHandleTypeInterface,
             transform::TransformParamTypeInterface>(value.getType());
}

static StringRef getText(const AsmParserState::SMDefinition &definition) {
  const char *start = definition.loc.Start.getPointer();
  return StringRef(start, definition.loc.End.getPointer() - start);
}

/// A group such as `%loops:2` gives its name to each of its results.
static void recordNames(const AsmParserState &parsed, HandleNames &names) {
  for (const auto &definition : parsed.getOpDefs())
    for (const auto &group : definition.resultGroups)
      for (Value result :
           definition.op->getResults().drop_front(group.startIndex))
        if (isHandle(result))
          names[{result, result.getLoc()}] = getText(group.definition);
  for (const auto &definition : parsed.getBlockDefs())
    for (auto [argument, name] :
         llvm::zip(definition.block->getArguments(), definition.arguments))
      if (isHandle(argument))
        names[{argument, argument.getLoc()}] = getText(name);
}

using File = std::unique_ptr<llvm::MemoryBuffer>;

static llvm::Error refuseSize(uint64_t limit, StringRef remedy) {
  return llvm::createStringError("it is larger than the limit of " +
                                 Twine(limit >> 30) + " GiB; " + remedy);
}

static llvm::Expected<File> readPipe(llvm::sys::fs::file_t file,
                                     StringRef name) {
  constexpr size_t kPiece = 1 << 16;
  SmallVector<char, 0> bytes;
  while (bytes.size() <= kMaxPipeBytes) {
    size_t start = bytes.size();
    bytes.resize_for_overwrite(start + kPiece);
    llvm::Expected<size_t> count = llvm::sys::fs::readNativeFile(
        file, MutableArrayRef(bytes).drop_front(start));
    if (!count)
      return count.takeError();
    bytes.truncate(start + *count);
    if (*count == 0)
      return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                             name);
  }
  return refuseSize(kMaxPipeBytes, "a regular file may be larger");
}

static llvm::Expected<File> readFile(StringRef path) {
  namespace fs = llvm::sys::fs;
  if (path == "-")
    return readPipe(fs::getStdinHandle(), "<stdin>");
  auto file = fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  llvm::scope_exit close([&] { std::ignore = fs::closeFile(*file); });
  fs::file_status status;
  if (fs::status(*file, status) || !fs::is_regular_file(status))
    return readPipe(*file, path);
  if (status.getSize() > kMaxFileBytes)
    return refuseSize(kMaxFileBytes,
                      "pass large constants as arguments of the function");
  return llvm::errorOrToExpected(
      llvm::MemoryBuffer::getOpenFile(*file, path, status.getSize()));
}

OwningOpRef<ModuleOp> Sources::read(StringRef path) {
  llvm::Expected<File> read = readFile(path);
  if (!read) {
    emitError(UnknownLoc::get(&context))
        << "cannot read '" << path << "': " << toString(read.takeError());
    return nullptr;
  }
  llvm::MemoryBuffer &file = *files.emplace_back(std::move(*read));
  constexpr size_t kLargeFileBytes = 16 << 20;
  if (file.getBufferSize() < kLargeFileBytes ||
      file.getBufferKind() != llvm::MemoryBuffer::MemoryBuffer_MMap)
    return parse(file);
  // Weights are copied as they are parsed, and their text takes twice the room.
  // So the pages that the parser has been through are given back as it goes.
  std::jthread sweeper([&file](const std::stop_token &token) {
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      // LLVM's `dontNeedIfMmap` makes a call that glibc ignores.
      madvise(const_cast<char *>(file.getBufferStart()), file.getBufferSize(),
              MADV_DONTNEED);
    } while (!token.stop_requested());
  });
  return parse(file);
}

/// Refuses brackets that are too deep for a parser that recurses.
static LogicalResult checkNesting(llvm::SourceMgr &text, MLIRContext &context) {
  const llvm::MemoryBuffer &file = *text.getMemoryBuffer(text.getMainFileID());
  size_t bracket = findInCode(
      file.getBuffer(), [](size_t, int depth) { return depth > kMaxNesting; });
  if (bracket == StringRef::npos)
    return success();
  auto [line, column] = text.getLineAndColumn(
      SMLoc::getFromPointer(file.getBufferStart() + bracket));
  return emitError(FileLineColLoc::get(&context, file.getBufferIdentifier(),
                                       line, column))
         << "brackets nest more than " << kMaxNesting
         << " deep here; move the inner part to a function of its own";
}

static LogicalResult parseBytecode(llvm::MemoryBufferRef file, Block &block,
                                   const ParserConfig &config) {
  llvm::SourceMgr noText;
  ScopedDiagnosticHandler explainer(
      config.getContext(), [&](Diagnostic &diagnostic) {
        return explainUnknownOp(diagnostic, noText);
      });
  return readBytecodeFile(file, &block, config);
}

OwningOpRef<ModuleOp> Sources::parse(llvm::MemoryBufferRef file) {
  Block block;
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (failed(isBytecode(file) ? parseBytecode(file, block, config)
                              : parseText(file, block, config)) ||
      failed(checkVersion(block)) || failed(refuseUnknownOps(block)))
    return nullptr;

  if (llvm::hasSingleElement(block) && isa<ModuleOp>(block.front())) {
    auto module = cast<ModuleOp>(block.front());
    module->remove();
    return module;
  }
  auto module = ModuleOp::create(
      FileLineColLoc::get(&context, file.getBufferIdentifier(), 1, 1));
  module.getBody()->getOperations().splice(module.end(), block.getOperations());
  return module;
}

LogicalResult Sources::parseText(llvm::MemoryBufferRef file, Block &block,
                                 const ParserConfig &config) {
  StringRef text = file.getBuffer();
  ArrayRef<char> bytes(text.data(), text.size());
  if (std::string converted; llvm::hasUTF16ByteOrderMark(bytes) &&
                             llvm::convertUTF16ToUTF8String(bytes, converted))
    text = llvm::StringSaver(convertedText).save(converted);
  text.consume_front("\xEF\xBB\xBF"); // A byte-order mark.
  StringRef name = file.getBufferIdentifier();
  auto addTo = [&](llvm::SourceMgr &target) {
    target.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name), {});
  };
  addTo(manager);

  std::optional<BareSteps> bare = BareSteps::find(text, name);
  if (bare)
    text = llvm::StringSaver(convertedText).save(bare->wrap());
  // The parser reads only a manager's first buffer.
  llvm::SourceMgr single;
  addTo(single);

  AsmParserState parsed;
  {
    ScopedDiagnosticHandler mover(&context, [&](Diagnostic &diagnostic) {
      if (bare)
        bare->moveBack(diagnostic);
      return failure(); // Leaves it to the next handler.
    });
    ScopedDiagnosticHandler explainer(&context, [&](Diagnostic &diagnostic) {
      return explainUnknownOp(diagnostic, single);
    });
    if (failed(checkNesting(single, context)) ||
        failed(checkVersion(single, context)) ||
        failed(parseAsmSourceFile(single, &block, config, &parsed)))
      return failure();
  }
  if (bare && failed(bare->finish(block)))
    return failure();
  recordNames(parsed, handleNames);
  return success();
}

std::string formatPlace(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "<unknown>";
  return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn());
}

} // namespace heddle::interpreter
