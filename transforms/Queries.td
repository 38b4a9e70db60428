// Schedule ops that look at the payload, to find ops and to choose for them.

#ifndef HEDDLE_TRANSFORMS_QUERIES_TD
#define HEDDLE_TRANSFORMS_QUERIES_TD

include "transforms/Step.td"

def MatchContractionOp : Query<"match_contraction"> {
  let summary = "Finds the contractions in an op";
  let description = [{
    A contraction is known by its indexing maps and its body, so `linalg.matmul`,
    `linalg.contract` and a `linalg.generic` with casts inside all count.

    ```mlir
    %mm = transform.heddle.match_contraction in %root
    ```

    Fails silenceably if there is none.
  }];
  let arguments = (ins Handle:$root);
  let results = (outs Handle:$contractions);
  let assemblyFormat = "`in` $root" # HandleTypes<["root"], ["contractions"]>.format;
}

def MatchReductionOp : Query<"match_reduction"> {
  let summary = "Finds the reductions that `tile_to_blocks` has yet to take";
  let description = [{
    These are the linalg ops whose order is free: sums, minima, maxima, bitwise reductions, and
    an argmax or an argmin. Contractions and ops that read windows do not count, and nor does
    what `split_k` leaves for other kernels to add.

    ```mlir
    %sums = transform.heddle.match_reduction in %root
    ```

    There may be none.
  }];
  let arguments = (ins Handle:$root);
  let results = (outs Handle:$reductions);
  let assemblyFormat = "`in` $root" # HandleTypes<["root"], ["reductions"]>.format;
}

def MatchChainOp : Query<"match_chain"> {
  let summary = "Finds the contraction that takes another's rows as its first input";
  let description = [{
    Only what `whole_rows` fuses may lie between the two, and nothing else may need the first's
    result.

    ```mlir
    %second = transform.heddle.match_chain %mm
    ```

    With `online`, a reduction must lie between them, and `fuse_into` must be able to put all of it
    in the second's loop. The first may then be a reduction too, and the second is a later one.

    Fails silenceably if there is none, or if the first already ends such a pair.
  }];
  let arguments = (ins Handle:$target, UnitAttr:$online);
  let results = (outs Handle:$second);
  let assemblyFormat = "$target (`online` $online^)?" # HandleTypes<["target"], ["second"]>.format;
}

def MatchUntiledOp : Query<"match_untiled"> {
  let summary = "Matches a contraction that `tile_to_blocks` has yet to take";
  let description = [{
    For matchers that choose a schedule. With `inputs`, the contraction must multiply
    matrices of one type from the list, or of two kinds of fp8 from it, and sum in 32
    bits or more. `tf32` in the list stands for f32 that was widened from values which TF32
    holds exactly. With `computed`, an elementwise op must (`true`) or must not (`false`)
    compute an input; transposes and reshapes do not count. With `paired`, it must or
    must not have a sibling, as `tile_to_blocks` defines one. With `convolution`, it must or must
    not be a flattened convolution. With `reduced`, `whole_rows` must or must not find a
    reduction to fuse. With `scaled`, it must or must not have the scales of `factor_scales`. With
    `packed 0` or `packed 1`, that input must be computed mostly from integers, or from floats of
    at most 8 bits. With `mixed`, the inputs' types must or must not differ.

    An input that is only looked up, as an expert's weights are, does not count as computed if
    each 256 of its rows or columns have one index.

    ```mlir
    transform.heddle.match_untiled %op inputs [f16, bf16] computed false
    ```

    Fails silenceably on any other op.
  }];
  let arguments = (ins Handle:$target, OptionalAttr<TypeArrayAttr>:$inputs,
                       OptionalAttr<BoolAttr>:$computed, OptionalAttr<BoolAttr>:$paired,
                       OptionalAttr<BoolAttr>:$convolution, OptionalAttr<BoolAttr>:$reduced,
                       OptionalAttr<BoolAttr>:$scaled, OptionalAttr<BoolAttr>:$mixed,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>>:$packed);
  let assemblyFormat = [{
    $target (`inputs` $inputs^)? (`computed` $computed^)? (`paired` $paired^)?
    (`convolution` $convolution^)? (`reduced` $reduced^)? (`scaled` $scaled^)?
    (`packed` $packed^)? (`mixed` $mixed^)?
  }] # Types<["target"]>.format;
}

def MatchSizeOp : Query<"match_size"> {
  let summary = "Matches a contraction by one of its sizes";
  let description = [{
    The tests are `at_most N`, `at_least N`, `static` and `dynamic`.

    | Size | What it counts |
    |---|---|
    | `rows`, `columns` | The result's |
    | `depth` | The length of the sum, in bytes of the first input |
    | `epilogue` | The operations on each element that `tile_to_blocks` would fuse, casts aside |
    | `lhs_alignment`, `rhs_alignment` | The largest power of two, up to 128, that divides the bytes from one row of that input to the next |

    ```mlir
    transform.heddle.match_size %mm rows at_least 64
    ```

    A dynamic size counts as its bound in a variant, and else as large. Dynamic rows count
    as aligned. Fails silenceably if the test does, or on an op that is not a contraction.
  }];
  let arguments = (ins Handle:$target, StrAttr:$size, StrAttr:$test,
                       OptionalAttr<I64Attr>:$limit);
  let assemblyFormat = "$target custom<Name>($size) custom<Name>($test) custom<Limit>($limit)"
      # Types<["target"]>.format;
  let hasVerifier = 1;
}

def MeasureOp : Query<"measure"> {
  let summary = "Gives one of an op's sizes, in elements";
  let description = [{
    `rows` and `columns` are a contraction's, and `terms` is the length of any reduction. With
    `multiple_of`, the size is rounded up.

    ```mlir
    %columns = transform.heddle.measure %mm columns multiple_of 16
    ```

    Fails silenceably if the op has no such size, or if that is dynamic.
  }];
  let arguments = (ins Handle:$target, StrAttr:$size,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>>:$multiple);
  let results = (outs Param:$count);
  let assemblyFormat = [{
    $target custom<Name>($size) (`multiple_of` $multiple^)?
  }] # ParamTypes<["target"], ["count"]>.format;
  let hasVerifier = 1;
}

def CountTilesOp : Query<"count_tiles"> {
  let summary = "Counts the blocks that `tile_to_blocks` would make";
  let description = [{
    For matchers that choose a tile by how well it fills the GPU.

    ```mlir
    %count = transform.heddle.count_tiles %mm [128, 256]
    ```

    A dynamic size counts as its bound in a variant, and else as large. Fails silenceably
    on an op that is not a contraction.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let results = (outs Param:$count);
  let assemblyFormat = !strconcat("$target", SizeList,
      ParamTypes<["target", "dynamic_sizes"], ["count"]>.format);
  let hasVerifier = 1;
}

def PickTileOp : Query<"pick_tile"> {
  let summary = "Picks the tile and the split of K that should finish soonest";
  let description = [{
    Each row of the table starts with a tile's rows and columns, and the number of blocks
    down a cluster. With `teams`, the next number is the count for `alternate_tiles`.
    Further numbers, such as warps and stages, are carried along. Returns
    the number of parts for `split_k`, then each number of the best row.

    ```mlir
    %parts, %rows, %columns, %cluster, %stages = transform.heddle.pick_tile %mm
      from [[128, 256, 2, 4], [128, 64, 1, 8]] multiprocessors 132 balance 64
    ```

    The estimate counts waves of tiles over the `multiprocessors`. A tile takes as long as
    its products or its copies, whichever is slower. The two are level where its arithmetic
    intensity, rows x columns / (rows + columns), is `balance`. Copies of rows that start
    inside a cache line are slower, and a cluster shares those of the second input. The
    epilogue comes on top, unless another team hides it. Of equal rows, the first wins. A tile
    that would span two looked-up parts of an input is picked only if all would.

    A dynamic size counts as its bound in a variant, and else as large. Fails silenceably
    on an op that is not a contraction.
  }];
  let arguments = (ins Handle:$target, TypedArrayAttrBase<I64ArrayAttr, "rows of integers">:$table,
                       ConfinedAttr<I64Attr, [IntPositive]>:$multiprocessors,
                       ConfinedAttr<I64Attr, [IntPositive]>:$balance, UnitAttr:$teams);
  let results = (outs Param:$parts, Variadic<Param>:$row);
  let assemblyFormat = [{
    $target `from` $table (`teams` $teams^)? `multiprocessors` $multiprocessors `balance` $balance
  }] # ParamTypes<["target"], ["parts", "row"]>.format;
  let hasVerifier = 1;
}

def PickRowsOp : Query<"pick_rows"> {
  let summary = "Picks a tile and a split for each reduction";
  let description = [{
    Returns, for each op, the number of parts for `split_k`, and the rows and columns for
    `tile_to_blocks`.

    ```mlir
    %sums = transform.heddle.match_reduction in %root
    %parts, %rows, %columns = transform.heddle.pick_rows %sums elements 4096 longest 32768 blocks 256
    ```

    A row of up to `longest` elements gets a tile that holds it whole, and short rows share a
    tile of about `elements`. Longer rows, and sums down columns, are split if they would make
    fewer than `blocks` blocks. For a contraction, the columns are those of `whole_rows`.

    Fails silenceably on an op that reduces nothing.
  }];
  let arguments = (ins Handle:$target, ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>:$elements,
                       ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>:$longest,
                       ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>:$blocks);
  let results = (outs Param:$parts, Param:$rows, Param:$columns);
  let assemblyFormat = [{
    $target `elements` $elements `longest` $longest `blocks` $blocks
  }] # ParamTypes<["target"], ["parts", "rows", "columns"]>.format;
}

#endif // HEDDLE_TRANSFORMS_QUERIES_TD
