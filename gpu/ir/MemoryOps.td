// Tile IR: places in memory, and moving tiles between them and registers.

#ifndef HEDDLE_GPU_IR_MEMORYOPS_TD
#define HEDDLE_GPU_IR_MEMORYOPS_TD

include "gpu/ir/Attrs.td"
include "gpu/ir/Types.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_WindowOp : Tile_Op<"window", [Pure]> {
  let summary = "The tile of a view that starts at `origin`";
  let description = [{
    Along the rows and the columns, the origin is a multiple of the tile's size. Along
    one that is not `in_bounds`, the tile may pass the view's end. There, and where the
    view's own bounds fail, a read gives zero and a write does nothing.

    ```mlir
    %place = tile.window #view[%row, %k] in_bounds [false, true] : !tile.global<128x64xf16>
    ```

    A masked read may touch the view's first element instead, unless it `may_be_empty`.
  }];
  let arguments = (ins Tile_ViewAttr:$view, Variadic<Index>:$origin,
                       DenseBoolArrayAttr:$in_bounds, UnitAttr:$may_be_empty);
  let results = (outs Tile_GlobalType:$result);
  let assemblyFormat = [{
    qualified($view) `[` $origin `]` `in_bounds` $in_bounds attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer in shared memory";
  let description = [{
    ```mlir
    %buffer = tile.alloc : !tile.slots<4 of !tile.shared<128x64xf16, minor 1>>
    ```

    A `banded` buffer's runs are cut into one equal band for each warp, in order.
    A warp touches no other band, so it never waits for another warp. The pass that
    lays out shared memory sets `offset`, and `per_team` where each team has a copy.
  }];
  let arguments = (ins DefaultValuedAttr<I64Attr, "0">:$offset, UnitAttr:$per_team,
                       UnitAttr:$banded);
  let results = (outs Res<Tile_SlotsType, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let extraClassDeclaration = [{
    int64_t getSlots() { return getType().getCount(); }
  }];
}

def Tile_SlotOp : Tile_Op<"slot", [Pure,
    TypesMatchWith<"the result is one of the buffer's tiles", "buffer", "result",
                   "::llvm::cast<SlotsType>($_self).getTile()">]> {
  let summary = "One of a buffer's tiles";
  let arguments = (ins Tile_SlotsType:$buffer, Index:$index);
  let results = (outs Tile_SharedType:$result);
  let assemblyFormat = "$buffer `[` $index `]` attr-dict `:` qualified(type($buffer))";
  let hasVerifier = 1;
}

class Tile_AccessOp<string mnemonic, list<Trait> traits> : Tile_Op<mnemonic, traits> {
  let extraClassDeclaration = [{
    /// One of these two is null.
    WindowOp getWindow();
    SlotOp getSlot();
  }];
  let extraClassDefinition = [{
    WindowOp $cppClass::getWindow() { return getPlace().getDefiningOp<WindowOp>(); }
    SlotOp $cppClass::getSlot() { return getPlace().getDefiningOp<SlotOp>(); }
  }];
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_AccessOp<"load", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "A place, or the part of it from `origin` on, to registers";
  let description = [{
    ```mlir
    %rows = tile.load %table indices(%ids : tensor<16x1xindex>)
      : !tile.global<16x256xf16> -> tensor<16x256xf16>
    ```

    A part's origin is a multiple of its size. `indices` give each element its position
    along the first dimensions of the view; a tile of one column gives it to a whole row.

    With `positions`, the place is smaller than the tile, and the map gives each element's row
    and column in it. So a byte that holds two weights is read for both:

    ```mlir
    %bytes = tile.load %slot at affine_map<(n, k) -> (n, k floordiv 2)>
      : !tile.shared<64x64xi8, minor 1> -> tensor<64x128xi8>
    ```

    If the kernel stores to the same place, the tile is `overwritten`: of the threads
    that share an element, only the one that stores it may load it.
  }];
  let arguments = (ins Tile_Place:$place, Variadic<Index>:$origin,
                       Variadic<2DTensorOf<[Index]>>:$indices,
                       OptionalAttr<AffineMapAttr>:$positions, UnitAttr:$overwritten);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$place,
      CArg<"::mlir::ValueRange", "{}">:$origin, CArg<"::mlir::ValueRange", "{}">:$indices), [{
    build($_builder, $_state, result, place, origin, indices, ::mlir::AffineMapAttr());
  }]>];
  let assemblyFormat = [{
    $place (`[` $origin^ `]`)? (`indices` `(` $indices^ `:` type($indices) `)`)?
    (`at` $positions^)? attr-dict `:` type($place) `->` type($result)
  }];
}

def Tile_StoreOp : Tile_AccessOp<"store", [MemoryEffects<[MemWrite]>,
    AllShapesMatch<["value", "place"]>, AllElementTypesMatch<["value", "place"]>]> {
  let summary = "Registers to a place";
  let arguments = (ins Tile_Registers:$value, Tile_Place:$place);
  let assemblyFormat = "$value `to` $place attr-dict `:` type($value) `->` type($place)";
}

def Tile_CopyOp : Tile_Op<"copy", [MemoryEffects<[MemRead, MemWrite]>,
    AllShapesMatch<["from", "to"]>, AllElementTypesMatch<["from", "to"]>]> {
  let summary = "Global memory to shared memory, or back";
  let description = [{
    An asynchronous copy inwards fills a slot from `tile.acquire`. One outwards reads
    until a `tile.copy_wait`. Out of a banded buffer, each warp copies its own band.
  }];
  let arguments = (ins Tile_Place:$from, Tile_Place:$to, Tile_CopyChoice:$choice,
                       OptionalAttr<Tile_MulticastAttr>:$multicast);
  let assemblyFormat = "$from `to` $to attr-dict `:` type($from) `->` type($to)";
  let extraClassDeclaration = [{
    bool isInward() { return ::llvm::isa<SharedType>(getTo().getType()); }
    WindowOp getWindow();
    SlotOp getSlot();
  }];
  let hasVerifier = 1;
}

def Tile_GatherOp : Tile_Op<"gather", [MemoryEffects<[MemRead]>]> {
  let summary = "One element of a buffer, from a computed offset";
  let arguments = (ins I64Attr:$buffer, Index:$offset);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$buffer `[` $offset `]` attr-dict `:` type($result)";
}

#endif // HEDDLE_GPU_IR_MEMORYOPS_TD
