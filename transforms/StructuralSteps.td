// Schedule ops that give linalg ops their loops.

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

def FlattenOp : StructuralStep<"heddle.flatten"> {
  let summary = "Brings products and softmaxes into the forms that other steps take";
  let description = [{
    A product whose rows, columns or depth take several loops becomes a contraction with one
    for each: an einsum, `batch_reduce_matmul`, `mmt4d`, or a convolution in any layout. Its
    operands are only reshaped and transposed, which costs nothing, and its elementwise
    consumers follow it into the new shape.

    ```mlir
    %flat = transform.heddle.flatten %mm : (!op) -> !op
    ```

    A convolution's rows are its pixels, and its K goes over the taps and then the channels,
    which zeros pad to 16 bytes. No kernel writes that matrix of patches. In other products,
    outer loops stay batches once the inner ones fill their tiles.

    An op that sums several products becomes one for each, and a `linalg.softmax` its two
    reductions. Any other op stays as it is, a depthwise convolution too.

    Consumes its handle, and returns the contractions and reductions that stand for its ops.
    Invalidates the handles to the consumers that it moves.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$flattened);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

def SplitKOp : StructuralStep<"heddle.split_k"> {
  let summary = "Gives parts of a reduction to different blocks";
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

    Any other reduction whose order is free is split along its outermost reduced loop. Where
    its rows have at most 64 parts, each kernel that needs the result adds them by itself.

    Consumes its handle, and returns the batched op, for `tile_to_blocks`. With one part it
    changes nothing. Fails silenceably, before any change, unless `tile_to_blocks` could take
    each op. A body that asserts or gathers, or an argmax that takes the last of equals, needs
    parts that divide its length.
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
  let summary = "Gives each block a tile of a linalg op";
  let description = [{
    Makes an `scf.forall` of the op and of those that belong in one kernel with it. The sizes
    are the tile's rows and columns, and need not divide the op's.

    ```mlir
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256] : (!op) -> (!op, !op)
    ```

    | Op | Its tile is of | Fused with it |
    |---|---|---|
    | A contraction | The result | The fill, and elementwise consumers as long as one value leaves them |
    | A reduction | The input. A block goes along what is reduced, a tile at a time | All that needs no other block's rows: further reductions, and elementwise ops. Several values may leave |
    | Any other | The result's last two dimensions | The same |

    A row that fits the tile is read once. A convolution, a product with several loops along K,
    and a softmax are flattened first.

    Where a contraction's tile spans its columns, `whole_rows` fuses as for a reduction. That
    takes in a later contraction too, if the handle holds it and these rows are its first input.

    Two contractions are *siblings* if they are alike, share an input, and meet in one
    epilogue, as in a gated MLP. If the handle holds both, and the tile has at most
    128x128 elements, they share a loop, and each block has two accumulators.

    Where an input is a vector, the result lacks rows or columns. A matrix instruction
    still works on the whole tile; otherwise the tile's size there is 1.

    A param may hold a size for each op of the handle. An op that an earlier one has taken
    into its kernel is passed over.

    Consumes its handle, and invalidates those to the ops that it fuses. Returns the
    contractions in each loop, or else its reductions, or else the op; and the loops. Fails
    silenceably, before any change, unless each op is a linalg op that is in no loop yet.
  }];
  let arguments = !con((ins Handle:$target), Sizes, (ins UnitAttr:$whole_rows));
  let results = (outs Handle:$tiled, Handle:$grid);
  let assemblyFormat = !strconcat("$target", SizeList,
      "(`whole_rows` $whole_rows^)? attr-dict `:` functional-type(operands, results)");
  let hasVerifier = 1;
}

def TileKOp : StructuralStep<"heddle.tile_k"> {
  let summary = "Takes a contraction or another reduction in steps";
  let description = [{
    Tiles the innermost reduced loop into an `scf.for`, or the outermost if the order of the
    elements shows, as in an argmax. The step need not divide it, and may be tiled again.
    With `bytes`, it counts bytes of the first input, so that one script serves several types.
    Siblings in one block get one loop.

    ```mlir
    %step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)
    ```

    Consumes its handle, and returns the op of one step and the loop. Fails silenceably,
    before any change, unless each op reduces, and is on tensors.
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
