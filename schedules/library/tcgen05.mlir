// For Blackwell's data-centre GPUs: tcgen05, fed by TMA.
// Each rule takes the contractions that it matches, and leaves the rest to the next.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Schedules the chains in %root that one loop can take. Decoding and wide heads are left to mma.sync.
  transform.named_sequence @tcgen05_for_online_chains(%root: !op {transform.readonly}) {
    %c128 = transform.param.constant 128 : i64 -> !n
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()
    %narrow = transform.collect_matching @starts_tall_chain in %root : (!op) -> !op
    %ops, %inputs, %loops, %grids = transform.include @tile_chains_online failures(propagate)
      (%narrow, %c128, %c128) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %ops tcgen05 warps [8, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.pipeline %loops stages 2
    transform.heddle.specialize_warps %loops
    transform.heddle.overlap_products %loops
    transform.heddle.stage_result %grids tma
    transform.include @mma_sync_for_online_chains failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  // Schedules the products in %root that are quantized, or whose rows are reduced.
  transform.named_sequence @tcgen05_for_quantized(%root: !op {transform.readonly}) {
    // The threads hand each step's scales over, so the steps are long.
    %c256 = transform.param.constant 256 : i64 -> !n
    %micro:4 = transform.include @tile_microscaled failures(propagate) (%root, %c256, %c256) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.pipeline %micro#2 stages 2
    transform.include @feed failures(propagate) (%micro#0, %micro#1, %micro#2, %micro#3) : (!op, !op, !op, !op) -> ()

    transform.include @prepare_quantized failures(propagate) (%root) : (!op) -> ()
    transform.include @mma_sync_for_two_packed failures(propagate) (%root) : (!op) -> ()
    // With few columns, mma.sync keeps up with memory, and takes the weights from registers.
    %thin:4 = transform.include @tile_thin_packed failures(propagate) (%root) : (!op) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %thin#0 mma_sync warps [4, 1]
    transform.heddle.copy_with %thin#1 tma
    transform.heddle.pipeline %thin#2 stages 6 or_fewer
    transform.heddle.specialize_warps %thin#2
    transform.heddle.overlap_launches %thin#3
    %packed = transform.collect_matching @has_packed_first_input in %root : (!op) -> !op
    %wide:4 = transform.include @tile_wide_packed failures(propagate) (%packed, %c256) : (!op, !n) -> (!op, !op, !op, !op)
    transform.heddle.pipeline %wide#2 stages 2
    transform.include @feed failures(propagate) (%wide#0, %wide#1, %wide#2, %wide#3) : (!op, !op, !op, !op) -> ()

    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short mma_sync warps [2, 4]
    transform.heddle.copy_with %inputs cp_async
    transform.heddle.pipeline %steps stages 3 or_fewer
    transform.yield
  }

  // Schedules all other contractions in %root that tcgen05 takes; f32 only if the knob "tf32" is 1.
  transform.named_sequence @tcgen05_for_products(%root: !op {transform.readonly}) {
    %convolutions = transform.collect_matching @is_convolution in %root : (!op) -> !op
    transform.include @gather_patches failures(propagate) (%convolutions) : (!op) -> ()

    // Siblings share a block only if one handle holds both, so this rule has no loop.
    %siblings = transform.collect_matching @is_paired in %root : (!op) -> !op
    %both, %grids = transform.heddle.tile_to_blocks %siblings [128, 128]
    %loops, %ops = transform.include @feed_by_tma failures(propagate) (%both, %grids) : (!op, !op) -> (!op, !op)
    transform.heddle.map_to_mma %ops tcgen05 warps [8, 1]
    transform.heddle.pipeline %loops stages 6 or_fewer
    transform.heddle.cluster %grids [2, 1]

    %flat = transform.collect_matching @has_few_rows in %root : (!op) -> !op
    %tall = transform.heddle.swap_operands %flat

    // Repacking an input that is read only once would triple its traffic.
    %unaligned = transform.collect_matching @reads_unaligned_input_once in %root : (!op) -> !op
    transform.include @copy_by_threads failures(propagate) (%unaligned) : (!op) -> ()

    // Each step's sum is read out and scaled, which takes a second set of registers.
    %scaled = transform.collect_matching @is_scaled in %root : (!op) -> !op
    transform.foreach %scaled : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps = transform.heddle.pick_tile %mm from [
        [128, 128, 1, 8], [128, 64, 1, 8], [64, 64, 1, 4], [64, 16, 1, 4]
      ] multiprocessors 148 balance 128
      %stages = transform.param.constant 6 : i64 -> !n
      transform.include @tcgen05 failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> ()
    }

    // A product with few columns streams its first input from memory.
    %thin = transform.collect_matching @has_few_columns in %root : (!op) -> !op
    transform.foreach %thin : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps, %stages = transform.heddle.pick_tile %mm from [
        [64, 16, 1, 4, 10], [64, 32, 1, 4, 8], [64, 64, 1, 4, 8]
      ] multiprocessors 148 balance 64
      transform.include @tcgen05 failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> ()
    }

    %common = transform.collect_matching @has_common_type in %root : (!op) -> !op
    transform.include @fill_the_waves failures(propagate) (%common) : (!op) -> ()
    %fp8 = transform.collect_matching @is_fp8 in %root : (!op) -> !op
    transform.include @fill_the_waves failures(propagate) (%fp8) : (!op) -> ()
    transform.tune.alternatives<"tf32"> selected_region = 0 {
      transform.yield
    }, {
      %f32 = transform.collect_matching @is_f32 in %root : (!op) -> !op
      transform.include @fill_the_waves failures(propagate) (%f32) : (!op) -> ()
      %f32_convolutions = transform.collect_matching @is_f32_convolution in %root : (!op) -> !op
      transform.include @gather_patches failures(propagate) (%f32_convolutions) : (!op) -> ()
      transform.yield
    }

    // TMA cannot compute, so these go through registers.
    %computed = transform.collect_matching @suits_tensor_cores in %root : (!op) -> !op
    transform.include @copy_by_threads failures(propagate) (%computed) : (!op) -> ()
    transform.yield
  }

  // Each row is a tile's rows and columns, the blocks in a cluster, the accumulators, the warps and the stages. A
  // cluster of two is a pair, in which each block holds half of the second input.
  transform.named_sequence private @fill_the_waves(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %sums, %warps, %stages = transform.heddle.pick_tile %mm from [
        [128, 256, 2, 2, 8, 6], [128, 256, 1, 2, 8, 4], [128, 192, 2, 2, 8, 7], [128, 128, 2, 2, 8, 8],
        [128, 128, 1, 2, 8, 6], [128, 64, 1, 2, 4, 8], [64, 128, 1, 2, 4, 8], [64, 64, 1, 2, 4, 12],
        [128, 32, 1, 2, 4, 10], [128, 16, 1, 2, 4, 11], [64, 32, 1, 2, 4, 16], [64, 16, 1, 2, 4, 16]
      ] teams multiprocessors 148 balance 128
      transform.include @tcgen05 failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> ()
    }
    transform.yield
  }

  transform.named_sequence private @tcgen05(%mm: !op {transform.consumed}, %parts: !n {transform.readonly},
      %rows: !n {transform.readonly}, %columns: !n {transform.readonly},
      %cluster: !n {transform.readonly}, %warps: !n {transform.readonly}, %stages: !n {transform.readonly}) {
    %split = transform.heddle.split_k %mm %parts
    %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
    %k, %op = transform.include @feed_by_tma failures(propagate) (%tile, %grid) : (!op, !op) -> (!op, !op)
    transform.heddle.map_to_mma %op tcgen05 warps [%warps, 1]
    transform.heddle.pipeline %k stages %stages or_fewer
    transform.heddle.cluster %grid [%cluster, 1]
    transform.yield
  }

  transform.named_sequence private @feed(%op: !op {transform.readonly}, %inputs: !op {transform.readonly},
      %k: !op {transform.readonly}, %grid: !op {transform.readonly}) {
    transform.heddle.map_to_mma %op tcgen05 warps [8, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.specialize_warps %k
    transform.heddle.stage_result %grid tma
    transform.heddle.persist %grid group 8
    transform.heddle.overlap_launches %grid
    transform.yield
  }

  // The threads wait for each product, so two blocks share a multiprocessor.
  transform.named_sequence private @gather_patches(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps = transform.heddle.pick_tile %mm from [[128, 128, 1, 8], [128, 64, 1, 8], [64, 64, 1, 4]]
        multiprocessors 296 balance 128
      %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op tcgen05 warps [%warps, 1]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages 3 or_fewer
      transform.heddle.stage_result %grid tma
    }
    transform.yield
  }

  // The threads wait for their own loads too, so more and smaller blocks share one.
  transform.named_sequence private @copy_by_threads(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps = transform.heddle.pick_tile %mm from [[128, 128, 1, 8], [64, 64, 1, 4], [64, 16, 1, 4]]
        multiprocessors 444 balance 128
      %split = transform.heddle.split_k %mm %parts
      %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op tcgen05 warps [%warps, 1]
      transform.heddle.pipeline %k stages 2
    }
    transform.yield
  }

  transform.named_sequence @starts_tall_chain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op rows at_least 17
    %first = transform.include @starts_narrow_chain failures(propagate) (%op) : (!op) -> !op
    transform.yield %first : !op
  }
}
