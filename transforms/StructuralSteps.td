// Schedule ops that give contractions their loops.

#ifndef HEDDLE_TRANSFORMS_STRUCTURALSTEPS_TD
#define HEDDLE_TRANSFORMS_STRUCTURALSTEPS_TD

include "transforms/Step.td"

def MakeVariantsOp : Step<"heddle.make_variants", [HeddleTrait<"AddsToPayload">]> {
  let summary = "Lets a dynamic number of rows choose between schedules at launch";
  let description = [{
    Copies the contraction's function once for each bound. A launch takes the first copy
    whose bound the rows do not pass, or else the original. Each is scheduled by itself,
    and queries on a copy take the bound for its rows.

    ```mlir
    %few, %some = transform.heddle.make_variants %mm rows [16, 256] : (!op) -> (!op, !op)
    ```

    Only reads its handle, which goes on to stand for the original. Returns, for each bound,
    the copies of the handle's ops. Of several ops in one function, the first one's rows
    decide. Fails silenceably, before any change, unless the bounds rise, the rows are
    dynamic, the function has no variants yet, and `tile_to_blocks` could take each op.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Variadic<Handle>:$copies);
  let assemblyFormat =
      !strconcat("$target `rows`", SizeList, "attr-dict `:` functional-type(operands, results)");
  let hasVerifier = 1;
}

def SplitKOp : StructuralStep<"heddle.split_k"> {
  let summary = "Gives parts of K to different blocks";
  let description = [{
    For a result with too few tiles to fill the GPU. The parts become a batch of a new
    contraction, whose sums go to the workspace. A second kernel adds them to the initial
    value in order, and applies the epilogue, so every run gives the same bits.

    ```mlir
    %parts = transform.heddle.split_k %mm 8 : (!op) -> !op
    ```

    K may be anything, or dynamic. Unless it divides into aligned parts, each has a
    multiple of 128 bytes of the first input, and zeros pad the end; a short K may then
    have fewer parts. The padding takes no memory if `tile_k`'s step divides a part.

    Consumes its handle, and returns the batched contraction, for `tile_to_blocks`. With
    one part it changes nothing. Fails silenceably, before any change, unless
    `tile_to_blocks` could take each op.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Handle:$parts);
  let assemblyFormat = !strconcat("$target", OneSize, "attr-dict `:` functional-type(operands, results)");
  let hasVerifier = 1;
}

def SwapOperandsOp : StructuralStep<"heddle.swap_operands"> {
  let summary = "Exchanges a contraction's inputs";
  let description = [{
    A tile's rows are those of the first input, and matrix instructions need many rows but
    few columns. After this step the rows of a tile go along N and its columns along M, so a
    small M wastes little. No tensor changes its layout.

    ```mlir
    %swapped = transform.heddle.swap_operands %mm : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %swapped [128, 16] : (!op) -> (!op, !op)
    ```

    Consumes its handle, and returns the new contraction. Fails silenceably, before any
    change, unless `tile_to_blocks` could take each op.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$swapped);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

def TileToBlocksOp : StructuralStep<"heddle.tile_to_blocks"> {
  let summary = "Gives each block a tile of a contraction's result";
  let description = [{
    Tiles the last of the contraction's elementwise consumers into an `scf.forall`,
    and fuses the contraction, the other consumers and the fill into it. The sizes
    are the tile's rows and columns, and need not divide the result.

    ```mlir
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256] : (!op) -> (!op, !op)
    ```

    Two contractions are *siblings* if they are alike, share an input, and meet in one
    epilogue, as in a gated MLP. If the handle holds both, and the tile has at most
    128x128 elements, they share a loop, and each block has two accumulators.

    Where an input is a vector, the result lacks rows or columns. A matrix instruction
    still works on the whole tile; otherwise the tile's size there is 1.

    Consumes its handle, and invalidates those to the ops that it fuses. Returns the
    tiled contraction and the loop. Fails silenceably, before any change, unless each
    op is a contraction on tensors that is in no loop yet.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Handle:$tiled, Handle:$grid);
  let assemblyFormat = !strconcat("$target", SizeList, "attr-dict `:` functional-type(operands, results)");
  let hasVerifier = 1;
}

def TileKOp : StructuralStep<"heddle.tile_k"> {
  let summary = "Sums a contraction in steps";
  let description = [{
    Tiles the reduction into an `scf.for`. The step need not divide K. With `bytes`, it
    counts bytes of the first input, so that one script serves several types.
    Siblings in one block get one loop.

    ```mlir
    %step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
    ```

    Consumes its handle, and returns the contraction of one step and the loop. Fails
    silenceably, before any change, unless each op is a contraction on tensors whose
    K is not tiled yet.
  }];
  let arguments = !con((ins Handle:$target), Sizes, (ins UnitAttr:$in_bytes));
  let results = (outs Handle:$tiled, Handle:$loop);
  let assemblyFormat = !strconcat("$target", OneSize,
      "(`bytes` $in_bytes^)? attr-dict `:` functional-type(operands, results)");
  let hasVerifier = 1;
}

class PromoteOperands<string mnemonic> : StructuralStep<mnemonic> {
  let summary = "Copies operands to shared memory";
  let description = [{
    For each index, makes a `bufferization.alloc_tensor` in workgroup memory that
    copies that operand, and rewires that operand alone. Siblings in one K loop share
    the copy of their common input.

    ```mlir
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    ```

    Consumes its handle. Returns the promoted ops, then for each index a handle to its
    allocations. A repeated index is refused when the script is verified. An index out
    of range, or an operand that is not a tensor, is a definite failure, before any
    change. `transform.iree.promote_operands` is the same op, for scripts written
    for IREE.
  }];
  let arguments = (ins Handle:$target, DenseI64ArrayAttr:$indices);
  let results = (outs Variadic<Handle>:$handles);
  let assemblyFormat = "$target $indices attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def PromoteOperandsOp : PromoteOperands<"heddle.promote_operands">;
def IreePromoteOperandsOp : PromoteOperands<"iree.promote_operands">;

#endif // HEDDLE_TRANSFORMS_STRUCTURALSTEPS_TD
