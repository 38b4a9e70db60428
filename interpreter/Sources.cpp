#include "interpreter/Sources.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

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
static void recordNames(const AsmParserState &parsed,
                        DenseMap<Value, StringRef> &names) {
  for (const auto &definition : parsed.getOpDefs())
    for (const auto &group : definition.resultGroups)
      for (Value result :
           definition.op->getResults().drop_front(group.startIndex))
        if (isHandle(result))
          names[result] = getText(group.definition);
  for (const auto &definition : parsed.getBlockDefs())
    for (auto [argument, name] :
         llvm::zip(definition.block->getArguments(), definition.arguments))
      if (isHandle(argument))
        names[argument] = getText(name);
}

OwningOpRef<ModuleOp> Sources::read(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer) {
    emitError(UnknownLoc::get(&context))
        << "cannot read '" << path << "': " << buffer.getError().message();
    return nullptr;
  }
  return parse(*buffers.emplace_back(std::move(*buffer)));
}

OwningOpRef<ModuleOp> Sources::parse(llvm::MemoryBufferRef file) {
  Block block;
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (failed(isBytecode(file) ? readBytecodeFile(file, &block, config)
                              : parseText(file, block, config)))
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
  text.consume_front("\xEF\xBB\xBF"); // A byte-order mark.
  auto addTo = [&](llvm::SourceMgr &target) {
    target.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBuffer(text, file.getBufferIdentifier()), {});
  };
  // The parser reads only a manager's first buffer.
  llvm::SourceMgr single;
  addTo(single);
  addTo(manager);

  AsmParserState parsed;
  if (failed(parseAsmSourceFile(single, &block, config, &parsed)))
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
