// The tile dialect's attributes.

#include "gpu/ir/Tile.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#define GET_ATTRDEF_CLASSES
#include "gpu/ir/Attrs.cpp.inc"

using namespace mlir;

namespace heddle::tile {

using EmitErrorFn = function_ref<InFlightDiagnostic()>;

void TileDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "gpu/ir/Attrs.cpp.inc"
      >();
}

Attribute lookupInstruction(MLIRContext *context, StringRef name) {
  return llvm::StringSwitch<Attribute>(name)
      .Case(WgmmaAttr::getMnemonic(), WgmmaAttr::get(context))
      .Case(Tcgen05Attr::getMnemonic(), Tcgen05Attr::get(context))
      .Case(MmaSyncAttr::getMnemonic(), MmaSyncAttr::get(context))
      .Case(MfmaAttr::getMnemonic(), MfmaAttr::get(context))
      .Case(Mfma32Attr::getMnemonic(), Mfma32Attr::get(context))
      .Case(WmmaAttr::getMnemonic(), WmmaAttr::get(context))
      .Default({});
}

Attribute lookupEngine(MLIRContext *context, StringRef name) {
  return llvm::StringSwitch<Attribute>(name)
      .Case(VectorAttr::getMnemonic(), VectorAttr::get(context))
      .Case(CpAsyncAttr::getMnemonic(), CpAsyncAttr::get(context))
      .Case(TmaAttr::getMnemonic(), TmaAttr::get(context))
      .Case(DirectAttr::getMnemonic(), DirectAttr::get(context))
      .Default({});
}

//===----------------------------------------------------------------------===//
// LayoutAttr
//===----------------------------------------------------------------------===//

static ParseResult parseDigits(AsmParser &parser, StringRef key,
                               Digits &digits) {
  auto parseDigit = [&] {
    Digit &digit = digits.emplace_back();
    return failure(parser.parseLParen() || parser.parseInteger(digit.size) ||
                   parser.parseComma() || parser.parseInteger(digit.dim) ||
                   parser.parseComma() || parser.parseInteger(digit.stride) ||
                   parser.parseRParen());
  };
  return failure(
      parser.parseKeyword(key) || parser.parseEqual() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseDigit));
}

static void printDigits(AsmPrinter &printer, ArrayRef<Digit> digits) {
  llvm::interleaveComma(digits, printer, [&](const Digit &digit) {
    printer << '(' << digit.size << ", " << digit.dim << ", " << digit.stride
            << ')';
  });
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  Digits element, thread;
  if (parser.parseLess() || parseDigits(parser, "element", element) ||
      parser.parseComma() || parseDigits(parser, "thread", thread) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<LayoutAttr>(loc, parser.getContext(),
                                       Layout(element, thread));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  Layout layout = getValue();
  printer << "<element = [";
  printDigits(printer, layout.getElementDigits());
  printer << "], thread = [";
  printDigits(printer, layout.getThreadDigits());
  printer << "]>";
}

LogicalResult LayoutAttr::verify(EmitErrorFn emitError, Layout value) {
  if (!value.coversItsShape())
    return emitError() << "the digits of a layout must reach each position of "
                          "a tile in exactly one way";
  return success();
}

LogicalResult LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                         EmitErrorFn emitError) const {
  Coord own = getValue().getShape();
  if (shape != ArrayRef(own))
    return emitError() << "this layout is for a tile of " << own[kRows] << "x"
                       << own[kColumns];
  return success();
}

//===----------------------------------------------------------------------===//
// Choices
//===----------------------------------------------------------------------===//

static LogicalResult verifyPositive(EmitErrorFn emitError,
                                    ArrayRef<int64_t> sizes) {
  for (int64_t size : sizes)
    if (size < 1)
      return emitError() << "expected a positive size, but found " << size;
  return success();
}

static LogicalResult verifyEngine(EmitErrorFn emitError, Attribute engine) {
  if (!isa<VectorAttr, CpAsyncAttr, TmaAttr, DirectAttr>(engine))
    return emitError() << engine << " is not a copy engine";
  return success();
}

LogicalResult VariantChoiceAttr::verify(EmitErrorFn emitError, AffineMap size,
                                        int64_t bound, LocationAttr) {
  if (size.getNumDims() != 0 || size.getNumResults() != 1)
    return emitError() << "a variant's size is one expression of symbols";
  return verifyPositive(emitError, bound);
}

LogicalResult BlockChoiceAttr::verify(EmitErrorFn emitError, int64_t rows,
                                      int64_t columns, int64_t, int64_t,
                                      LocationAttr) {
  return verifyPositive(emitError, {rows, columns});
}

LogicalResult MmaChoiceAttr::verify(EmitErrorFn emitError,
                                    Attribute instruction, int64_t rows,
                                    int64_t columns, int64_t, LocationAttr) {
  if (!isa<FmaAttr, WgmmaAttr, Tcgen05Attr, MmaSyncAttr, MfmaAttr, Mfma32Attr,
           WmmaAttr>(instruction))
    return emitError() << instruction << " is not an instruction";
  return verifyPositive(emitError, {rows, columns});
}

LogicalResult CopyChoiceAttr::verify(EmitErrorFn emitError, Attribute engine,
                                     StringAttr eviction, LocationAttr) {
  if (eviction &&
      (!isa<TmaAttr>(engine) || (eviction != "first" && eviction != "last")))
    return emitError() << "only tma takes a hint to the cache: 'evict first' "
                          "or 'evict last'";
  return verifyEngine(emitError, engine);
}

LogicalResult PipelineChoiceAttr::verify(EmitErrorFn emitError, int64_t stages,
                                         bool, LocationAttr) {
  return verifyPositive(emitError, stages);
}

LogicalResult ScaledChoiceAttr::verify(EmitErrorFn emitError, int64_t group,
                                       bool, LocationAttr) {
  return group > 0 ? success() : emitError() << "a group must be positive";
}

LogicalResult StageChoiceAttr::verify(EmitErrorFn emitError, Attribute engine,
                                      LocationAttr) {
  return verifyEngine(emitError, engine);
}

LogicalResult PersistChoiceAttr::verify(EmitErrorFn emitError, int64_t group,
                                        LocationAttr) {
  return verifyPositive(emitError, group);
}

LogicalResult ClusterChoiceAttr::verify(EmitErrorFn emitError, int64_t rows,
                                        int64_t columns, LocationAttr) {
  return verifyPositive(emitError, {rows, columns});
}

} // namespace heddle::tile
