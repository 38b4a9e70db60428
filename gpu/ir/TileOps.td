// Tile IR: moving tiles, and multiplying them.

#ifndef HEDDLE_GPU_IR_TILEOPS_TD
#define HEDDLE_GPU_IR_TILEOPS_TD

include "gpu/ir/Attrs.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Registers : 2DTensorOf<[AnyType]>;
def Tile_Memory : MemRefRankOf<[AnyType], [2]>;

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer in shared memory, with `slots` tiles";
  let description = [{
    Elements are adjacent along the dimension `minor`. The passes that deepen a
    pipeline and lay out shared memory set the rest: see SharedLayout.h.

    A `banded` buffer's runs are cut into one equal band for each warp, in order.
    A warp touches no other band, so it never waits for another warp.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$minor,
      DefaultValuedAttr<I64Attr, "1">:$slots,
      DefaultValuedAttr<I64Attr, "0">:$swizzle_bytes,
      DefaultValuedAttr<I64Attr, "0">:$offset, UnitAttr:$per_team,
      UnitAttr:$banded);
  let results = (outs Res<Tile_Memory, "", [MemAlloc]>:$result);
  let assemblyFormat = "`minor` $minor attr-dict `:` type($result)";
}

// An op on the tile at `origin` in a view. The origin is a multiple of the tile's
// size. Along a dimension that is not `in_bounds`, the tile may pass the view's
// end: there a read gives zero, and a write does nothing.
class Tile_GlobalOp<string mnemonic, dag others, list<Trait> traits>
    : Tile_Op<mnemonic, traits> {
  let arguments = !con(
      (ins Tile_ViewAttr:$view, Variadic<Index>:$origin, DenseBoolArrayAttr:$in_bounds),
      others);
  string window = "qualified($view) `[` $origin `]` `in_bounds` $in_bounds";
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_GlobalOp<"load", (ins UnitAttr:$overwritten), [MemoryEffects<[MemRead]>]> {
  let summary = "Global memory to registers";
  let description = [{
    If the kernel stores to the same place, the tile is `overwritten`: of the threads
    that share an element, only the one that stores it may load it.
  }];
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = window # " attr-dict `:` type($result)";
}

def Tile_StoreOp : Tile_GlobalOp<"store", (ins Tile_Registers:$value),
    [MemoryEffects<[MemWrite]>]> {
  let summary = "Registers to global memory";
  let assemblyFormat = "$value `to` " # window # " attr-dict `:` type($value)";
}

def Tile_CopyInOp : Tile_GlobalOp<"copy_in",
    (ins Tile_Memory:$buffer, Index:$slot, Tile_CopyChoice:$choice,
         OptionalAttr<Tile_MulticastAttr>:$multicast),
    [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Global memory to shared memory";
  let description = [{ An asynchronous copy's slot comes from `tile.acquire`. }];
  let assemblyFormat =
      window # " `to` $buffer `[` $slot `]` attr-dict `:` type($buffer)";
}

def Tile_CopyOutOp : Tile_GlobalOp<"copy_out",
    (ins Tile_Memory:$buffer, Index:$slot, Tile_CopyChoice:$choice),
    [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Shared memory to global memory";
  let description = [{
    An asynchronous copy reads until a `tile.copy_wait`. Out of a banded buffer,
    each warp copies its own band.
  }];
  let assemblyFormat =
      "$buffer `[` $slot `]` `to` " # window # " attr-dict `:` type($buffer)";
}

def Tile_ReadOp : Tile_Op<"read", [MemoryEffects<[MemRead]>]> {
  let summary = "Part of a shared buffer to registers";
  let description = [{ The origin is a multiple of the result's size. }];
  let arguments = (ins Tile_Memory:$buffer, Index:$slot, Index:$row, Index:$column);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $buffer `[` $slot `]` `[` $row `,` $column `]` attr-dict `:` type($buffer) `->` type($result)
  }];
}

def Tile_WriteOp : Tile_Op<"write",
    [MemoryEffects<[MemWrite]>, AllShapesMatch<["value", "buffer"]>]> {
  let summary = "Registers to a shared buffer";
  let arguments = (ins Tile_Registers:$value, Tile_Memory:$buffer, Index:$slot);
  let assemblyFormat = [{
    $value `to` $buffer `[` $slot `]` attr-dict `:` type($value) `->` type($buffer)
  }];
}

def Tile_MapOp : Tile_Op<"map", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Computes register tiles element by element";
  let description = [{
    The body takes an element's row and column in the tile, then that element of
    each input. It also runs where a ragged tile has passed its view's end.
  }];
  let arguments = (ins Variadic<Tile_Registers>:$inputs);
  let results = (outs Variadic<Tile_Registers>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs $region attr-dict `:` functional-type($inputs, $results)";
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$results,
      "::mlir::ValueRange":$inputs, "MapBodyFn":$body)>];
  let hasVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [HasParent<"MapOp">, Pure, Terminator]> {
  let summary = "An element of each of a `tile.map`'s results";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tile_GatherOp : Tile_Op<"gather", [MemoryEffects<[MemRead]>]> {
  let summary = "One element of a buffer, from a computed offset";
  let arguments = (ins I64Attr:$buffer, Index:$offset);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$buffer `[` $offset `]` attr-dict `:` type($result)";
}

def Tile_ExtractOp : Tile_Op<"extract", [Pure]> {
  let summary = "Part of a register tile, broadcast where its size is 1";
  let description = [{ No element moves to another thread. }];
  let arguments = (ins Tile_Registers:$source, DenseI64ArrayAttr:$origin,
                       DenseI64ArrayAttr:$sizes);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $source $origin $sizes attr-dict `:` type($source) `->` type($result)
  }];
}

def Tile_MmaOp : Tile_Op<"mma",
    [MemoryEffects<[MemRead, MemWrite]>, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "accumulator + a x b";
  let description = [{
    An operand is a slot of a shared buffer or, if it was not promoted, a
    `tile.window`. Operands are widened to the accumulator's type.

    With `async`, the operands are still being read when the op ends, and only
    another `tile.mma` or a `tile.mma_wait` may use the result.
  }];
  let arguments = (ins Tile_Memory:$a, Index:$a_slot, Tile_Memory:$b, Index:$b_slot,
      Tile_Registers:$accumulator, OptionalAttr<Tile_MmaChoice>:$choice,
      UnitAttr:$is_unsigned, UnitAttr:$async);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $a `[` $a_slot `]` `,` $b `[` $b_slot `]` `,` $accumulator attr-dict
    `:` type($a) `,` type($b) `,` type($accumulator)
  }];
  let hasVerifier = 1;
}

def Tile_WindowOp : Tile_GlobalOp<"window", (ins), [Pure]> {
  let summary = "A tile of global memory, for `tile.mma` to read in place";
  let results = (outs Tile_Memory:$result);
  let assemblyFormat = window # " attr-dict `:` type($result)";
}

#endif // HEDDLE_GPU_IR_TILEOPS_TD
