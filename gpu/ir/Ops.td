// Tile IR: kernels, and where they are in the grid.

#ifndef HEDDLE_GPU_IR_OPS_TD
#define HEDDLE_GPU_IR_OPS_TD

include "gpu/ir/SyncOps.td"
include "gpu/ir/TileOps.td"
include "mlir/IR/SymbolInterfaces.td"

def Tile_KernelOp : Tile_Op<"kernel",
    [AffineScope, IsolatedFromAbove, NoTerminator, SingleBlock, Symbol]> {
  let summary = "What each block of one launch does";
  let description = [{
    The grid is one-dimensional, and the least of `clusters`' results is its size.
    `teams` of `threads` compute, and `producer_threads` follow them.
    With `pairs`, the two blocks of a cluster share each matrix instruction.
    Kernels run in order, those with the first `guards` whose results are all 0.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, AffineMapAttr:$clusters,
      OptionalAttr<AffineMapAttr>:$guards,
      DefaultValuedAttr<I64Attr, "1">:$cluster_blocks,
      DefaultValuedAttr<I64Attr, "0">:$threads,
      DefaultValuedAttr<I64Attr, "1">:$teams,
      DefaultValuedAttr<I64Attr, "0">:$producer_threads,
      DefaultValuedAttr<I64Attr, "0">:$shared_bytes,
      DefaultValuedAttr<I64Attr, "64">:$index_bits, UnitAttr:$overlaps, UnitAttr:$pairs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `clusters` $clusters attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Tile_BufferOp : Tile_Op<"buffer"> {
  let summary = "Global memory that the function's signature does not have";
  let description = [{ A constant if it has a `value`, and otherwise scratch. }];
  let arguments = (ins I64Attr:$buffer, AffineMapAttr:$size, TypeAttr:$element_type,
                       OptionalAttr<ElementsAttr>:$value);
  let assemblyFormat = "$buffer `size` $size `of` $element_type attr-dict";
}

def Tile_ParameterOp : Tile_Op<"parameter", [Pure]> {
  let summary = "A value that the launcher passes";
  let arguments = (ins
      AnyAttrOf<[Tile_PointerAttr, Tile_SymbolAttr, Tile_TensorMapAttr]>:$what);
  let results = (outs AnyType:$result);
  let assemblyFormat = "`(` $what `)` attr-dict `:` type($result)";
}

def Tile_CoordsOp : Tile_Op<"coords", [Pure]> {
  let summary = "Where in the grid of tiles the tile with an index lies";
  let description = [{
    `counts` has the number of tiles along each batch dimension, then along rows
    and columns. Indices go down `group` rows before they move to the next column,
    so that tiles which run together share operands in L2:

    ```mlir
    // 0 2 4
    // 1 3 5
    // 6 7 8
    %row, %column = tile.coords %index in affine_map<() -> (3, 3)> group 2 : index, index
    ```

    If the rows or the columns have a count of 1, the last batch takes their part in that order.
    A result folds to 0 where its count is 1, whatever the others do.
  }];
  let arguments = (ins Index:$index, AffineMapAttr:$counts,
                       ConfinedAttr<I64Attr, [IntPositive]>:$group);
  let results = (outs Variadic<Index>:$coords);
  let assemblyFormat = "$index `in` $counts `group` $group attr-dict `:` type($coords)";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

#endif // HEDDLE_GPU_IR_OPS_TD
