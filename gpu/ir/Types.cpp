// The tile dialect's types.

#include "gpu/ir/Tile.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

/// `custom<Shape>`: 128x64xf16.
static ParseResult parseShape(AsmParser &parser, SmallVector<int64_t> &shape,
                              Type &element) {
  return failure(parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
                 parser.parseType(element));
}

static void printShape(AsmPrinter &printer, ArrayRef<int64_t> shape,
                       Type element) {
  printer.printDimensionList(shape);
  printer << 'x' << element;
}

#define GET_TYPEDEF_CLASSES
#include "gpu/ir/Types.cpp.inc"

namespace heddle::tile {

using EmitErrorFn = function_ref<InFlightDiagnostic()>;

void TileDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "gpu/ir/Types.cpp.inc"
      >();
}

LogicalResult GlobalType::verify(EmitErrorFn emitError, ArrayRef<int64_t> shape,
                                 Type element) {
  if (shape.size() != 2 || shape[kRows] < 1 || shape[kColumns] < 1 ||
      !element.isIntOrIndexOrFloat())
    return emitError() << "a tile has rows and columns of numbers";
  return success();
}

LogicalResult SharedType::verify(EmitErrorFn emitError, ArrayRef<int64_t> shape,
                                 Type element, int minor) {
  if (minor != kRows && minor != kColumns)
    return emitError() << "a tile's minor dimension is 0 or 1";
  return GlobalType::verify(emitError, shape, element);
}

LogicalResult SlotsType::verify(EmitErrorFn emitError, int64_t count,
                                SharedType) {
  if (count < 1)
    return emitError() << "a buffer has at least one slot";
  return success();
}

Coord getTileShape(Value tile) {
  auto type = cast<ShapedType>(tile.getType());
  return {type.getDimSize(kRows), type.getDimSize(kColumns)};
}

int64_t getElementBytes(Type tileOrElement) {
  Type type = getElementTypeOrSelf(tileOrElement);
  if (type.isTF32())
    return 4;
  return llvm::divideCeil(type.isIndex() ? 64 : type.getIntOrFloatBitWidth(),
                          8);
}

RankedTensorType getRegisterType(const Layout &layout, Type elementType) {
  return RankedTensorType::get(
      layout.getShape(), elementType,
      LayoutAttr::get(elementType.getContext(), layout));
}

bool hasLayout(Type registerTile) {
  return cast<RankedTensorType>(registerTile).getEncoding() != nullptr;
}

Layout getLayout(Type registerTile) {
  return cast<LayoutAttr>(cast<RankedTensorType>(registerTile).getEncoding())
      .getValue();
}

SharedLayout getSharedLayout(Value tileOrBuffer) {
  auto buffer = dyn_cast<SlotsType>(tileOrBuffer.getType());
  SharedType type =
      buffer ? buffer.getTile() : cast<SharedType>(tileOrBuffer.getType());
  SharedLayout layout = {{type.getShape()[kRows], type.getShape()[kColumns]},
                         getElementBytes(type),
                         type.getMinor()};
  layout.swizzleBytes = layout.getWidestSwizzle();
  return layout;
}

} // namespace heddle::tile
