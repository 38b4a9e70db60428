// The tile dialect, and the bases of its definitions.

#ifndef HEDDLE_GPU_IR_DIALECT_TD
#define HEDDLE_GPU_IR_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::heddle::tile";
  let summary = "What a whole thread block does to two-dimensional tiles";
  let description = [{
    A tile is in one of three places. In global memory it is a window of a
    `#tile.view`. In shared memory it is a `tile.alloc`. In registers it is a
    tensor with a `#tile.layout`.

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
  }];
}

class Tile_Attr<string name, string attrMnemonic> : AttrDef<Tile_Dialect, name> {
  let mnemonic = attrMnemonic;
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

def Tile_RingType : TypeDef<Tile_Dialect, "Ring"> {
  let mnemonic = "ring";
  let summary = "a queue of shared-memory slots";
}

#endif // HEDDLE_GPU_IR_DIALECT_TD
