// Types of tile IR.

#ifndef HEDDLE_GPU_IR_TYPES_TD
#define HEDDLE_GPU_IR_TYPES_TD

include "gpu/ir/Dialect.td"

class Tile_PlaceType<string name, string typeMnemonic, dag fields = (ins), string others = "">
    : TypeDef<Tile_Dialect, name, [ShapedTypeInterface]> {
  let mnemonic = typeMnemonic;
  let parameters = !con(
      (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType), fields);
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type element) const {
      return get(getContext(), shape.value_or(getShape()), element}] # others # [{);
    }
  }];
}

def Tile_GlobalType : Tile_PlaceType<"Global", "global"> {
  let summary = "a tile in global memory";
  let assemblyFormat = "`<` custom<Shape>($shape, $elementType) `>`";
}

def Tile_SharedType : Tile_PlaceType<"Shared", "shared", (ins "int":$minor), ", getMinor()"> {
  let summary = "a tile in shared memory";
  let description = [{
    Elements are adjacent along the dimension `minor`, and swizzled: see SharedLayout.h.
  }];
  let assemblyFormat = "`<` custom<Shape>($shape, $elementType) `,` `minor` $minor `>`";
}

def Tile_SlotsType : TypeDef<Tile_Dialect, "Slots"> {
  let mnemonic = "slots";
  let summary = "a buffer of tiles in shared memory";
  let parameters = (ins "int64_t":$count, "SharedType":$tile);
  let assemblyFormat = "`<` $count `of` qualified($tile) `>`";
  let genVerifyDecl = 1;
}

def Tile_RingType : TypeDef<Tile_Dialect, "Ring"> {
  let mnemonic = "ring";
  let summary = "a queue of shared-memory slots";
}

def Tile_Registers : 2DTensorOf<[AnyType]>;
def Tile_Place : AnyTypeOf<[Tile_GlobalType, Tile_SharedType], "a tile in memory">;

#endif // HEDDLE_GPU_IR_TYPES_TD
