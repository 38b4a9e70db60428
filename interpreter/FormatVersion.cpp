#include "interpreter/FormatVersion.h"

#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace heddle::interpreter {

static LogicalResult refuseLater(int64_t version, Location place) {
  if (version <= kFormatVersion)
    return success();
  return emitError(place) << "this schedule's format version is " << version
                          << ", but this Heddle reads version "
                          << kFormatVersion << "; use a later release";
}

LogicalResult checkVersion(llvm::SourceMgr &text, MLIRContext &context) {
  const llvm::MemoryBuffer &file = *text.getMemoryBuffer(text.getMainFileID());
  for (StringRef line : llvm::split(file.getBuffer(), '\n')) {
    size_t at = line.find(kVersionAttrName);
    if (at == StringRef::npos || line.take_front(at).contains("//"))
      continue;
    int64_t version = 0;
    if (line.drop_front(at + kVersionAttrName.size())
            .ltrim(" \t=")
            .consumeInteger(10, version))
      continue;
    auto [row, column] =
        text.getLineAndColumn(SMLoc::getFromPointer(line.data() + at));
    if (failed(refuseLater(
            version, FileLineColLoc::get(&context, file.getBufferIdentifier(),
                                         row, column))))
      return failure();
  }
  return success();
}

LogicalResult checkVersion(Block &file) {
  WalkResult result = file.walk([](ModuleOp module) -> WalkResult {
    Attribute stated = module->getAttr(kVersionAttrName);
    if (!stated)
      return success();
    auto number = dyn_cast<IntegerAttr>(stated);
    if (!number || !number.getValue().isStrictlyPositive())
      return module.emitError()
             << kVersionAttrName << " must be a whole number from 1, not "
             << stated;
    return refuseLater(number.getValue().getLimitedValue(INT64_MAX),
                       module.getLoc());
  });
  return failure(result.wasInterrupted());
}

} // namespace heddle::interpreter
