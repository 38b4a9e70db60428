// The tile dialect, and the bases of its definitions.

#ifndef HEDDLE_GPU_IR_DIALECT_TD
#define HEDDLE_GPU_IR_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::heddle::tile";
  let summary = "What a whole thread block does to two-dimensional tiles";
  let description = [{
    A tile's type says where it is: in global memory (`!tile.global`), in shared
    memory (`!tile.shared`), or in registers (a tensor with a `#tile.layout`). The
    first two are *places*. `tile.load` and `tile.store` go between a place and
    registers, and `tile.copy` between two places.

    The dialect also has the attributes in which schedule steps record their
    choices on the payload.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
    void registerTypes();
  }];
}

class Tile_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<Tile_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

#endif // HEDDLE_GPU_IR_DIALECT_TD
