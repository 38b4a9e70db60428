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
    %few, %some = transform.heddle.make_variants %mm rows [16, 256]
    ```

    Only reads its handle, which goes on to stand for the original. Returns, for each bound,
    the copies of the handle's ops. Of several ops in one function, the first one's rows
    decide. Fails silenceably, before any change, unless the bounds rise, the rows are
    dynamic, the function has no variants yet, and `tile_to_blocks` could take each op.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Variadic<Handle>:$copies);
  let assemblyFormat = !strconcat("$target `rows`", SizeList,
      HandleTypes<["target", "dynamic_sizes"], ["copies"]>.format);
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
    %flat = transform.heddle.flatten %mm
    ```

    A convolution's rows are its pixels, and its K goes over the taps and then the channels,
    which zeros pad to 16 bytes. No kernel writes that matrix of patches. In other products,
    outer loops stay batches once the inner ones fill their tiles. Two contractions with a
    softmax between them keep their longest loop for the rows, so that they can share a tile.

    A body that also computes its two factors, as by dequantizing, leaves that to elementwise
    producers. Bytes less their zero points, as in `linalg.quantized_matmul`, become a product of
    the bytes, their sums, and an epilogue that corrects it.

    An op that sums several products becomes one for each, and a `linalg.softmax` its two
    reductions. Any other op stays as it is, a depthwise convolution too.

    Consumes its handle, and returns the contractions and reductions that stand for its ops.
    Invalidates the handles to the consumers that it moves.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$flattened);
  let assemblyFormat = "$target" # HandleTypes<["target"], ["flattened"]>.format;
}

def FactorScalesOp : StructuralStep<"heddle.factor_scales"> {
  let summary = "Takes scales out of a contraction's inputs, and applies them to each step's sum";
  let description = [{
    A scale is a factor that stays the same over groups along K, or over all of it. What is left
    of the inputs is then multiplied in its own type, such as fp8 or i8, or else in 16 bits.
    A scaled value is no longer [rounded to 16 bits](payloads.md#numbers).

    ```mlir
    %scaled = transform.heddle.factor_scales %mm
    ```

    A group must be a multiple of 32 elements, or of `groups` if that is given. The scales become
    further inputs of the contraction, and each thread holds a second set of accumulators.

    With `in_instruction`, the matrix instruction applies the scales instead, and a contraction is
    unchanged unless the target has one for its [format](quantized.md#microscaling).

    Consumes its handle, and returns the contractions. One is unchanged if it has no such scales,
    if its K is dynamic, or if no matrix unit could take what is left. Fails silenceably, before
    any change, unless `tile_to_blocks` could take each op.
  }];
  let arguments = (ins Handle:$target,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>>:$groups,
                       UnitAttr:$in_instruction);
  let results = (outs Handle:$scaled);
  let assemblyFormat = [{
    $target (`groups` $groups^)? (`in_instruction` $in_instruction^)?
  }] # HandleTypes<["target"], ["scaled"]>.format;
}

def SplitColumnsOp : StructuralStep<"heddle.split_columns"> {
  let summary = "Makes a batch of the blocks of columns that an epilogue reduces";
  let description = [{
    To quantize a result with a scale for each block of a row, a payload splits its columns by a
    reshape, and reduces each block. This step moves that reshape above the contraction. A block
    is then a whole row, and `tile_to_blocks` with `whole_rows` fuses all of it.

    ```mlir
    %blocks = transform.heddle.split_columns %mm at_least 128
    ```

    Consumes its handle, and returns the contractions. One is unchanged if it has scales, or no such
    blocks of at most 256 columns, and of `at_least` if that is given. Invalidates the handles to
    the consumers that it moves. Fails silenceably, before any change, unless `tile_to_blocks`
    could take each op.
  }];
  let arguments = (ins Handle:$target, OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$least);
  let results = (outs Handle:$split);
  let assemblyFormat = "$target (`at_least` $least^)?" # HandleTypes<["target"], ["split"]>.format;
}

def SplitKOp : StructuralStep<"heddle.split_k"> {
  let summary = "Gives parts of a reduction to different blocks";
  let description = [{
    For a result with too few tiles to fill the GPU. The parts become a batch of a new
    contraction, whose sums go to the workspace. A second kernel adds them to the initial
    value in order, and applies the epilogue, so every run gives the same bits.

    ```mlir
    %parts = transform.heddle.split_k %mm 8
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
  let assemblyFormat = !strconcat("$target", OneSize,
      HandleTypes<["target", "dynamic_sizes"], ["parts"]>.format);
  let hasVerifier = 1;
}

def SplitChainOp : Step<"heddle.split_chain", [ReportTrackingListenerFailuresOpTrait]> {
  let summary = "Gives parts of a chain's inner dimension to different blocks";
  let description = [{
    `split_k` for two contractions that `fuse_into` could put in one loop, as in decoding with few
    rows. Each part has its own maxima and sums. A second kernel repairs and adds them in order, so
    every run gives the same bits.

    ```mlir
    %scores, %parts = transform.heddle.split_chain %qk, %pv 4
    ```

    Consumes both handles, and returns the two contractions on parts. With one part it changes
    nothing, nor where an op between them gathers and the parts would need padding, nor where
    f16 probabilities are weighted after their exponential. Fails silenceably,
    before any change, where `fuse_into` would.
  }];
  let arguments = !con((ins Handle:$first, Handle:$second), Sizes);
  let results = (outs Handle:$first_parts, Handle:$second_parts);
  let assemblyFormat = !strconcat("$first `,` $second", OneSize,
      HandleTypes<["first", "second", "dynamic_sizes"], ["first_parts", "second_parts"]>.format);
  let extraClassDeclaration = [{
    void getEffects(::llvm::SmallVectorImpl<::mlir::MemoryEffects::EffectInstance> &effects);
  }];
  let hasVerifier = 1;
}

def RoundProbabilitiesOp : Step<"heddle.round_probabilities", [HeddleTrait<"AddsToPayload">]> {
  let summary = "Rounds f32 probabilities to 16 bits, for the matrix unit";
  let description = [{
    Some exporters widen all of attention's inputs to f32. If the inputs of both contractions and
    the result really have 16 bits, this step rounds the second's first input to the type of its
    other one. It is [the one rounding](payloads.md#numbers) that Heddle may add, and the first
    input must be an exponential about its own maximum. Otherwise the step changes nothing.

    ```mlir
    transform.heddle.round_probabilities %qk, %pv
    ```

    Only reads its handles. Fails silenceably, before any change, where `fuse_into` would.
  }];
  let arguments = (ins Handle:$first, Handle:$second);
  let assemblyFormat = "$first `,` $second" # Types<["first", "second"]>.format;
}

def StackBatchesOp : StructuralStep<"heddle.stack_batches"> {
  let summary = "Makes rows of the batches that share a contraction's second input";
  let description = [{
    Where the second input is repeated for neighbouring batches, as K and V are for a group of
    heads, a block then reads it once for all of them. The step takes as many batches as give at
    most `rows` rows, and the same number for all ops of the handle. No tensor moves.

    ```mlir
    %stacked = transform.heddle.stack_batches %mm rows 16
    ```

    Consumes its handle, and returns the contractions, which may be unchanged. Invalidates the
    handles to their elementwise consumers. Fails silenceably, before any change, unless
    `tile_to_blocks` could take each op.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Handle:$stacked);
  let assemblyFormat = !strconcat("$target `rows`", OneSize,
      HandleTypes<["target", "dynamic_sizes"], ["stacked"]>.format);
  let hasVerifier = 1;
}

def SwapOperandsOp : StructuralStep<"heddle.swap_operands"> {
  let summary = "Exchanges a contraction's inputs";
  let description = [{
    A tile's rows are those of the first input, and matrix instructions need many rows but
    few columns. After this step the rows of a tile go along N and its columns along M, so a
    small M wastes little. No tensor changes its layout.

    ```mlir
    %swapped = transform.heddle.swap_operands %mm
    %tile, %grid = transform.heddle.tile_to_blocks %swapped [128, 16]
    ```

    Consumes its handle, and returns the new contraction. Fails silenceably, before any
    change, unless `tile_to_blocks` could take each op.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$swapped);
  let assemblyFormat = "$target" # HandleTypes<["target"], ["swapped"]>.format;
}

def TileToBlocksOp : StructuralStep<"heddle.tile_to_blocks"> {
  let summary = "Gives each block a tile of a linalg op";
  let description = [{
    Makes an `scf.forall` of the op and of those that belong in one kernel with it. The sizes
    are the tile's rows and columns, and need not divide the op's.

    ```mlir
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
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
  let assemblyFormat = !strconcat("$target", SizeList, "(`whole_rows` $whole_rows^)?",
      HandleTypes<["target", "dynamic_sizes"], ["tiled", "grid"]>.format);
  let hasVerifier = 1;
}

def TileKOp : StructuralStep<"heddle.tile_k"> {
  let summary = "Takes a contraction or another reduction in steps";
  let description = [{
    Tiles the innermost reduced loop into an `scf.for`, or the outermost if the order of the
    elements shows, as in an argmax. The step need not divide it, and may be tiled again.
    With `bytes`, it counts bytes of the first input, so that one script serves several types.
    Siblings in one block get one loop. After `factor_scales`, the step is shortened until it
    divides the scales' groups, unless the instruction applies them.

    ```mlir
    %step, %k = transform.heddle.tile_k %tile 64
    ```

    Consumes its handle, and returns the op of one step and the loop. Fails silenceably,
    before any change, unless each op reduces, and is on tensors.
  }];
  let arguments = !con((ins Handle:$target), Sizes, (ins UnitAttr:$in_bytes));
  let results = (outs Handle:$tiled, Handle:$loop);
  let assemblyFormat = !strconcat("$target", OneSize, "(`bytes` $in_bytes^)?",
      HandleTypes<["target", "dynamic_sizes"], ["tiled", "loop"]>.format);
  let hasVerifier = 1;
}

def FuseIntoOp : StructuralStep<"heddle.fuse_into"> {
  let summary = "Computes a loop's input inside it, step by step, with the reductions on the way";
  let description = [{
    The loop is from `tile_k`, round a contraction or another reduction. The producers join it,
    and so do all ops between them and its first input: elementwise ops, reshapes, and reductions
    along the same dimension. A producer may be a contraction, whose columns the loop then steps
    along.

    ```mlir
    %score = transform.heddle.fuse_into %qk, %keys
    ```

    A sum whose terms need an earlier reduction's result runs *online*. What it needs must be a
    factor, which then waits until after the loop, or be subtracted in an exponent whose maximum is
    taken. The sum is then repaired whenever that maximum rises. [Attention](attention.md) has the
    algebra and the roundings.

    What else follows from those reductions, such as a log-sum-exp, comes from the same loop if the
    block's tile spans the result's columns. Any other op that is still needed stays where it is too.

    Consumes the producers' handle, and returns the contractions among them. The handles to the
    loop, its op and its grid stay valid. Fails silenceably, before any change, and names the op
    that is in the way.
  }];
  let arguments = (ins Handle:$producers, Handle:$loop);
  let results = (outs Handle:$fused);
  let assemblyFormat = "$producers `,` $loop"
      # HandleTypes<["producers", "loop"], ["fused"]>.format;
}

class PromoteOperands<string mnemonic> : StructuralStep<mnemonic> {
  let summary = "Copies operands to shared memory";
  let description = [{
    For each index, makes a `bufferization.alloc_tensor` in workgroup memory that
    copies that operand, and rewires that operand alone. Siblings in one K loop share
    the copy of their common input.

    ```mlir
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    ```

    Consumes its handle. Returns the promoted ops, then for each index a handle to its
    allocations. A repeated index is refused when the script is verified. An index out
    of range, or an operand that is not a tensor, is a definite failure, before any
    change. `transform.iree.promote_operands` is the same op, for scripts written
    for IREE.
  }];
  let arguments = (ins Handle:$target, DenseI64ArrayAttr:$indices);
  let results = (outs Variadic<Handle>:$handles);
  let assemblyFormat = "$target $indices" # HandleTypes<["target"], ["handles"]>.format;
  let hasVerifier = 1;
}

def PromoteOperandsOp : PromoteOperands<"heddle.promote_operands">;
def IreePromoteOperandsOp : PromoteOperands<"iree.promote_operands">;

#endif // HEDDLE_TRANSFORMS_STRUCTURALSTEPS_TD
