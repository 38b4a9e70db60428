// Schedule ops that choose hardware. Each reads its handles, and records its choice
// in an attribute that one pass of the lowering carries out. Each fails silenceably,
// before any change, on the wrong kind of op or on a choice that the target cannot
// honour; what only the lowering can tell, it reports at the step's line.

#ifndef HEDDLE_TRANSFORMS_HARDWARESTEPS_TD
#define HEDDLE_TRANSFORMS_HARDWARESTEPS_TD

include "transforms/Step.td"

def MapToFmaOp : HardwareStep<"map_to_fma"> {
  let summary = "Gives each thread a small tile, to compute with multiply-adds";
  let description = [{
    ```mlir
    transform.heddle.map_to_fma %op [8, 8]
    ```

    The thread's tile must divide the block's, and so sets the number of threads.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let assemblyFormat = !strconcat("$target", SizeList, Types<["target", "dynamic_sizes"]>.format);
  let hasVerifier = 1;
}

def MapToMmaOp : HardwareStep<"map_to_mma"> {
  let summary = "Computes a contraction on the matrix units";
  let description = [{
    Names the instruction, and the grid of warps that shares the block's tile.

    ```mlir
    transform.heddle.map_to_mma %op wgmma warps [8, 1]
    ```

    The instructions are `wgmma` (sm_90a), `tcgen05` (sm_100a and sm_103a), `mma_sync` (any
    NVIDIA target), [`mfma` and `mfma32`](amd.md) (gfx9) and `wmma` (gfx11 and gfx12). Both
    inputs must be promoted. For `wgmma`, each four
    warps down form a warpgroup, whose part is a multiple of 64 rows by at most 256
    columns. For [`tcgen05`](blackwell.md), the warps only read the finished sum. They go in fours down
    a tile of 64, 128 or 256 rows and at most 256 columns. On NVIDIA's instructions, f32 inputs are cut to TF32.
  }];
  let arguments = !con((ins Handle:$target, StrAttr:$instruction), Sizes);
  let assemblyFormat = !strconcat("$target custom<Name>($instruction) `warps`", SizeList,
      Types<["target", "dynamic_sizes"]>.format);
  let hasVerifier = 1;
}

def CopyWithOp : HardwareStep<"copy_with"> {
  let summary = "Chooses how promoted operands reach shared memory";
  let description = [{
    `vector`, the default, goes through registers, up to 16 bytes at a time. `cp_async`
    and `tma` are asynchronous. An operand that they cannot read where it lies, because
    its rows are not aligned, say, is first repacked by a kernel of its own. `direct` is
    gfx950's asynchronous engine; an operand that it cannot read goes by `vector`. Shared
    memory is always swizzled.

    ```mlir
    transform.heddle.copy_with %a, %b tma
    ```

    With `tma`, `evict first` tells the L2 cache that an operand is read once, and
    `evict last` that it will be read again.
  }];
  let arguments = (ins Variadic<Handle>:$targets, StrAttr:$engine,
                       OptionalAttr<StrAttr>:$eviction);
  let assemblyFormat = [{
    $targets custom<Name>($engine) (`evict` custom<Name>($eviction)^)?
  }] # Types<["targets"]>.format;
  let hasVerifier = 1;
}

def UnpackInRegistersOp : HardwareStep<"unpack_in_registers"> {
  let summary = "Copies what an operand is computed from, and computes it in registers";
  let description = [{
    For quantized weights. Their bytes go to shared memory as they lie, by the engine of
    `copy_with`. Each thread then computes just the elements that it gives to the matrix
    instruction, with the payload's own arithmetic. A source that is too narrow for the engine,
    such as a column of scales, is loaded from global memory, one step ahead in a pipeline.

    ```mlir
    transform.heddle.unpack_in_registers %a
    ```

    Instructions take only their first operand from registers, and only 16-bit floats. If the
    weights are the second, apply `swap_operands` first. With `map_to_fma` the step has no effect.
  }];
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def PipelineOp : HardwareStep<"pipeline"> {
  let summary = "Copies the operands of later steps while this one computes";
  let description = [{
    ```mlir
    transform.heddle.pipeline %k stages 4
    ```

    Shared memory holds `stages` steps' operands. `vector` copies run one step ahead,
    in registers, whatever the number. With `or_fewer` after the number, it holds as many
    of those stages as fit.
  }];
  let arguments = !con((ins Handle:$target), Sizes, (ins UnitAttr:$or_fewer));
  let assemblyFormat = !strconcat("$target `stages`", OneSize, "(`or_fewer` $or_fewer^)?",
      Types<["target", "dynamic_sizes"]>.format);
  let hasVerifier = 1;
}

def SpecializeWarpsOp : HardwareStep<"specialize_warps"> {
  let summary = "Moves a loop's copies to a warpgroup of their own";
  let description = [{
    The producer runs ahead as far as the pipeline allows, into the next tile too, and
    gives most of its registers to the consumers.

    ```mlir
    transform.heddle.specialize_warps %k
    ```

    Needs `tma` copies, and consumers that are whole warpgroups.
  }];
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def StaggerWarpsOp : HardwareStep<"stagger_warps"> {
  let summary = "Lets half of the warps multiply while the other half use memory";
  let description = [{
    Barriers cut each step into phases of matrix instructions and phases of memory accesses,
    and the second half of the warps runs one phase behind the first. It suits blocks of 8
    waves on CDNA, where each SIMD then has one wave of each half.

    ```mlir
    transform.heddle.stagger_warps %k
    ```
  }];
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def SkipMaskedOp : HardwareStep<"skip_masked"> {
  let summary = "Leaves out the steps of a loop in which every score is -inf";
  let description = [{
    For a loop that `fuse_into` has filled. Each block finds its first and its last step from the
    mask's own arithmetic on indices, and on lengths that it loads. Steps that the mask does not
    touch do without it, and the blocks with the most steps start first.

    ```mlir
    transform.heddle.skip_masked %keys
    ```

    A mask that is read from memory, or that fills in a finite number, skips nothing. Does not go
    with `cluster`.
  }];
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def OverlapProductsOp : HardwareStep<"overlap_products"> {
  let summary = "Hides the work between a loop's two products behind them";
  let description = [{
    A step's first product is issued together with the second of the step before, and what lies
    between them runs while that is under way. Warpgroups take turns at issuing, so that one
    multiplies while another does not.

    ```mlir
    transform.heddle.overlap_products %keys
    ```

    For a loop that `fuse_into` has filled. Needs `wgmma`, `specialize_warps`, and the second
    product's first input in registers. With `tcgen05` it needs a `pipeline` instead of that
    input, and it is the next step's first product that runs under this step's work.
  }];
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def StageResultOp : HardwareStep<"stage_result"> {
  let summary = "Stores the result through shared memory";
  let description = [{
    An accumulator's layout makes for short, scattered stores. This step stores whole
    rows, with `tma` or `vector`. If the tile does not fit in the shared memory that
    is left, it goes in chunks. Rows that are not aligned for `tma` go by `vector`.

    ```mlir
    transform.heddle.stage_result %grid tma
    ```
  }];
  let arguments = (ins Handle:$target, StrAttr:$engine);
  let assemblyFormat = "$target custom<Name>($engine)" # Types<["target"]>.format;
  let hasVerifier = 1;
}

def PersistOp : HardwareStep<"persist"> {
  let summary = "Launches one block for each multiprocessor, to take tiles in turn";
  let description = [{
    Tiles are taken in bands of `group` rows of clusters, column by column, so that
    those in flight share operands in L2. Where each batch has one row or one column of
    them, as the blocks of a layer of experts have, a band is of `group` batches.

    ```mlir
    transform.heddle.persist %grid group 8
    ```
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let assemblyFormat = !strconcat("$target `group`", OneSize, Types<["target", "dynamic_sizes"]>.format);
  let hasVerifier = 1;
}

def ClusterOp : HardwareStep<"cluster"> {
  let summary = "Lets neighbouring blocks share the copies of their operands";
  let description = [{
    The sizes count blocks along rows and columns. Each block fetches its part of a
    tile that several need, and multicasts it to them.

    ```mlir
    transform.heddle.cluster %grid [2, 1]
    ```

    Needs `tma` copies.
  }];
  let arguments = !con((ins Handle:$target), Sizes);
  let assemblyFormat = !strconcat("$target", SizeList, Types<["target", "dynamic_sizes"]>.format);
  let hasVerifier = 1;
}

class GridSwitch<string mnemonic> : HardwareStep<mnemonic> {
  let arguments = (ins Handle:$target);
  let assemblyFormat = "$target" # Types<["target"]>.format;
}

def AlternateTilesOp : HardwareStep<"alternate_tiles"> {
  let summary = "Hides one tile's epilogue behind the next tile's product";
  let description = [{
    A block gets two teams of consumers, each as `map_to_mma` laid it out, which take
    its tiles in turn.

    ```mlir
    transform.heddle.alternate_tiles %grid
    ```

    Needs `persist` and `specialize_warps`. With `teams %count`, the count is 2, or 1 to
    change nothing.
  }];
  let arguments = (ins Handle:$target, Optional<Param>:$teams);
  let assemblyFormat = "$target (`teams` $teams^)?" # Types<["target", "teams"]>.format;
}

def FetchAheadOp : GridSwitch<"fetch_ahead"> {
  let summary = "Loads the epilogue's operands before the K loop";
  let description = [{
    They wait in registers, so a full tile of them needs room beside the accumulators.

    ```mlir
    transform.heddle.fetch_ahead %grid
    ```
  }];
}

def OverlapLaunchesOp : GridSwitch<"overlap_launches"> {
  let summary = "Launches each kernel before the one ahead of it has ended";
  let description = [{
    Programmatic dependent launch, for every kernel of the grid's function. A kernel
    sets up its barriers meanwhile, and waits before it touches global memory.

    ```mlir
    transform.heddle.overlap_launches %grid
    ```

    Needs sm_90a or later.
  }];
}

def StreamKOp : GridSwitch<"stream_k"> {
  let summary = "Divides the K steps of the last wave of tiles evenly between the blocks";
  let description = [{
    A second kernel adds the parts in a fixed order, so every run gives the same bits.

    ```mlir
    transform.heddle.stream_k %grid
    ```

    The bits depend on the number of multiprocessors. Does not go with `cluster` or
    `alternate_tiles`.
  }];
}

#endif // HEDDLE_TRANSFORMS_HARDWARESTEPS_TD
