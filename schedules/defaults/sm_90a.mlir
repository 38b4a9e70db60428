// wgmma fed by TMA, with the tile that fills the waves best.
// Each rule takes the contractions that it matches, and leaves the rest to the next.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @wgmma_for_online_chains failures(propagate) (%root) : (!op) -> ()

    transform.include @wgmma_for_quantized failures(propagate) (%root) : (!op) -> ()

    // A reduction or a second product shares the kernel of a product whose rows fit a tile.
    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short wgmma warps [4, 1]
    transform.heddle.copy_with %inputs cp_async
    transform.heddle.pipeline %steps stages 3 or_fewer

    // TMA reads boxes, and a convolution's patches are none.
    %convolutions = transform.collect_matching @is_convolution in %root : (!op) -> !op
    transform.include @gather_patches failures(propagate) (%convolutions) : (!op) -> ()

    // Siblings share a block only if one handle holds both, so their rules have no loop.
    %many = transform.collect_matching @is_tall_pair in %root : (!op) -> !op
    %grids = transform.include @pair failures(propagate) (%many) : (!op) -> !op
    transform.heddle.cluster %grids [2, 1]
    transform.heddle.alternate_tiles %grids
    %few = transform.collect_matching @is_paired in %root : (!op) -> !op
    transform.include @pair failures(propagate) (%few) : (!op) -> !op

    // wgmma needs 64 rows, but only a few columns.
    %flat = transform.collect_matching @has_few_rows in %root : (!op) -> !op
    %tall = transform.heddle.swap_operands %flat

    // Repacking an input that is read only once would triple its traffic.
    %unaligned = transform.collect_matching @reads_unaligned_input_once in %root : (!op) -> !op
    transform.include @copy_narrowly failures(propagate) (%unaligned) : (!op) -> ()

    // A step's sums take a second set of accumulators, and a tile should lie within a block of scales.
    %scaled = transform.collect_matching @is_scaled in %root : (!op) -> !op
    transform.foreach %scaled : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps, %stages = transform.heddle.pick_tile %mm from [
        [128, 128, 2, 8, 6], [128, 128, 1, 8, 6], [128, 64, 1, 8, 8], [64, 64, 1, 4, 12], [64, 16, 1, 4, 10]
      ] multiprocessors 132 balance 64
      %grid, %a = transform.include @wgmma failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> (!op, !op)
    }

    // A product with few columns streams its first input from memory.
    %thin = transform.collect_matching @has_few_columns in %root : (!op) -> !op
    transform.include @stream failures(propagate) (%thin) : (!op) -> ()

    %common = transform.collect_matching @has_common_type in %root : (!op) -> !op
    transform.include @fill_the_waves failures(propagate) (%common) : (!op) -> ()
    transform.tune.alternatives<"tf32"> {
      transform.yield
    }, {
      %f32 = transform.collect_matching @is_f32 in %root : (!op) -> !op
      transform.include @fill_the_waves failures(propagate) (%f32) : (!op) -> ()
      %f32_convolutions = transform.collect_matching @is_f32_convolution in %root : (!op) -> !op
      transform.include @gather_patches failures(propagate) (%f32_convolutions) : (!op) -> ()
      transform.yield
    }

    // Partial sums in f32 take a second set of accumulators, so these tiles are smaller.
    %fp8 = transform.collect_matching @is_fp8 in %root : (!op) -> !op
    transform.foreach %fp8 : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps, %stages = transform.heddle.pick_tile %mm from [
        [128, 192, 2, 8, 5], [128, 192, 1, 8, 5], [128, 128, 2, 8, 6], [128, 128, 1, 8, 6],
        [128, 64, 1, 8, 8], [64, 64, 1, 4, 12], [64, 16, 1, 4, 10]
      ] multiprocessors 132 balance 64
      %grid, %a = transform.include @wgmma failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> (!op, !op)
    }

    // TMA cannot compute, so these go through registers.
    %computed = transform.collect_matching @suits_tensor_cores in %root : (!op) -> !op
    transform.foreach %computed : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op wgmma warps [8, 1]
      transform.heddle.stage_result %grid tma
    }

    transform.include @fma_by_tma failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  // Schedules the chains in %root that one loop can take, such as attention.
  transform.named_sequence @wgmma_for_online_chains(%root: !op {transform.readonly}) {
    %c32 = transform.param.constant 32 : i64 -> !n
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()
    %decoding = transform.include @tile_decoding failures(propagate) (%root, %c64) : (!op, !n) -> !op
    transform.heddle.map_to_mma %decoding mma_sync warps [1, 4]
    // The registers that the sums and the score function leave decide how many keys a step takes.
    %narrow = transform.collect_matching @starts_narrow_chain in %root : (!op) -> !op
    transform.include @overlap_chains failures(propagate) (%narrow, %c128) : (!op, !n) -> ()
    %costly = transform.collect_matching @starts_costly_chain in %root : (!op) -> !op
    transform.include @overlap_chains failures(propagate) (%costly, %c32) : (!op, !n) -> ()
    %wide = transform.collect_matching @starts_online_chain in %root : (!op) -> !op
    transform.include @overlap_chains failures(propagate) (%wide, %c64) : (!op, !n) -> ()
    transform.yield
  }

  // Schedules the products in %root that quantize their result in blocks, or have a packed input.
  transform.named_sequence @wgmma_for_quantized(%root: !op {transform.readonly}) {
    %all = transform.collect_matching @is_untiled in %root : (!op) -> !op
    transform.heddle.split_columns %all at_least 128
    transform.include @prepare_quantized failures(propagate) (%root) : (!op) -> ()
    %reduced = transform.collect_matching @has_many_reduced_blocks in %root : (!op) -> !op
    %bytes = transform.collect_matching @has_reduced_blocks_of_fp8 in %root : (!op) -> !op
    %blocks = transform.merge_handles deduplicate %reduced, %bytes : !op
    transform.foreach %blocks : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128] whole_rows
      %k, %op = transform.include @feed_by_tma failures(propagate) (%tile, %grid) : (!op, !op) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [8, 1]
      transform.heddle.pipeline %k stages 4 or_fewer
    }

    // While one warpgroup unpacks, another has the tensor cores: the block's own second, or that
    // of another small block.
    transform.include @mma_sync_for_two_packed failures(propagate) (%root) : (!op) -> ()
    %thin:4 = transform.include @tile_thin_packed failures(propagate) (%root) : (!op) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %thin#0 wgmma warps [4, 1]
    transform.heddle.copy_with %thin#1 tma
    transform.heddle.pipeline %thin#2 stages 6 or_fewer
    transform.heddle.specialize_warps %thin#2
    transform.heddle.overlap_launches %thin#3
    %depth = transform.param.constant 128 : i64 -> !n
    %scaled = transform.collect_matching @is_packed_and_scaled in %root : (!op) -> !op
    %square:4 = transform.include @tile_wide_packed failures(propagate) (%scaled, %depth) : (!op, !n) -> (!op, !op, !op, !op)
    transform.include @feed_packed failures(propagate) (%square#0, %square#1, %square#2, %square#3) : (!op, !op, !op, !op) -> ()
    %rest = transform.collect_matching @has_packed_first_input in %root : (!op) -> !op
    transform.foreach %rest : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster = transform.heddle.pick_tile %mm from [
        [128, 256, 2], [128, 256, 1], [128, 128, 1]
      ] multiprocessors 132 balance 64
      %made:4 = transform.include @tile_packed failures(propagate)
        (%mm, %parts, %rows, %columns, %depth) : (!op, !n, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.include @feed_packed failures(propagate) (%made#0, %made#1, %made#2, %made#3) : (!op, !op, !op, !op) -> ()
      transform.heddle.cluster %made#3 [%cluster, 1]
    }
    transform.yield
  }

  transform.named_sequence @feed_packed(%op: !op {transform.readonly}, %inputs: !op {transform.readonly},
                                        %k: !op {transform.readonly}, %grid: !op {transform.readonly}) {
    transform.heddle.map_to_mma %op wgmma warps [8, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.pipeline %k stages 4 or_fewer
    transform.heddle.specialize_warps %k
    transform.heddle.stage_result %grid tma
    transform.heddle.persist %grid group 8
    transform.heddle.overlap_launches %grid
    transform.yield
  }

  transform.named_sequence @overlap_chains(%firsts: !op {transform.consumed}, %keys: !n {transform.readonly}) {
    %rows = transform.param.constant 128 : i64 -> !n
    %ops, %inputs, %loops, %grids = transform.include @tile_chains_online failures(propagate)
      (%firsts, %rows, %keys) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %ops wgmma warps [8, 1]
    transform.heddle.pipeline %loops stages 2
    transform.heddle.copy_with %inputs tma
    transform.heddle.specialize_warps %loops
    transform.heddle.overlap_products %loops
    transform.heddle.stage_result %grids tma
    transform.yield
  }

  // Each row is a tile's rows and columns, the blocks in a cluster, the teams, the warps of
  // each, and the stages.
  transform.named_sequence @fill_the_waves(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %teams, %warps, %stages = transform.heddle.pick_tile %mm from [
        [128, 256, 2, 1, 8, 4], [128, 256, 1, 1, 8, 4], [128, 224, 2, 1, 8, 4], [128, 192, 2, 1, 8, 5],
        [128, 192, 1, 1, 8, 5], [128, 160, 2, 1, 8, 5], [128, 128, 2, 1, 8, 6], [128, 128, 1, 1, 8, 6],
        [128, 128, 2, 2, 4, 6], [128, 128, 1, 2, 4, 6], [128, 64, 1, 1, 8, 8], [64, 128, 1, 1, 4, 8],
        [64, 64, 1, 1, 4, 12], [128, 32, 1, 1, 8, 10], [128, 16, 1, 1, 8, 12], [64, 16, 1, 1, 4, 16]
      ] teams multiprocessors 132 balance 64
      %grid, %a = transform.include @wgmma failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> (!op, !op)
      transform.heddle.alternate_tiles %grid teams %teams
    }
    transform.yield
  }

  // The stages take under half of the shared memory where they can, so that the next kernel
  // starts beside this one. What is read once gives way in L2.
  transform.named_sequence @stream(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps, %stages = transform.heddle.pick_tile %mm from [
        [64, 16, 1, 4, 10], [64, 32, 1, 4, 8], [64, 64, 1, 4, 8]
      ] multiprocessors 132 balance 64
      %grid, %a = transform.include @wgmma failures(propagate)
        (%mm, %parts, %rows, %columns, %cluster, %warps, %stages) : (!op, !n, !n, !n, !n, !n, !n) -> (!op, !op)
      transform.heddle.copy_with %a tma evict first
    }
    transform.yield
  }

  transform.named_sequence @pair(%all: !op {transform.consumed}) -> !op {
    %tile, %grid = transform.heddle.tile_to_blocks %all [64, 128]
    %k, %op = transform.include @feed_by_tma failures(propagate) (%tile, %grid) : (!op, !op) -> (!op, !op)
    transform.heddle.map_to_mma %op wgmma warps [4, 1]
    transform.heddle.pipeline %k stages 5 or_fewer
    transform.yield %grid : !op
  }

  transform.named_sequence @gather_patches(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %warps, %stages = transform.heddle.pick_tile %mm from [
        [128, 256, 1, 8, 4], [128, 128, 1, 8, 3], [128, 64, 1, 8, 4], [64, 64, 1, 4, 4]
      ] multiprocessors 132 balance 64
      %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op wgmma warps [%warps, 1]
      transform.heddle.copy_with %a, %b cp_async
      transform.heddle.pipeline %k stages %stages or_fewer
      transform.heddle.stage_result %grid tma
    }
    transform.yield
  }

  // Threads wait for their own loads, so each multiprocessor gets four small blocks.
  transform.named_sequence @copy_narrowly(%all: !op {transform.consumed}) {
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster = transform.heddle.pick_tile %mm from [[64, 64, 1], [64, 16, 1]]
        multiprocessors 528 balance 64
      %split = transform.heddle.split_k %mm %parts
      %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op wgmma warps [4, 1]
      transform.heddle.pipeline %k stages 2
      transform.heddle.overlap_launches %grid
    }
    transform.yield
  }

  // Returns the grid, and the promoted first input.
  transform.named_sequence @wgmma(%mm: !op {transform.consumed}, %parts: !n {transform.readonly},
      %rows: !n {transform.readonly}, %columns: !n {transform.readonly},
      %cluster: !n {transform.readonly}, %warps: !n {transform.readonly},
      %stages: !n {transform.readonly}) -> (!op, !op) {
    %split = transform.heddle.split_k %mm %parts
    %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
    %k, %op = transform.include @feed_by_tma failures(propagate) (%tile, %grid) : (!op, !op) -> (!op, !op)
    transform.heddle.map_to_mma %op wgmma warps [%warps, 1]
    transform.heddle.pipeline %k stages %stages or_fewer
    transform.heddle.cluster %grid [%cluster, 1]
    %a = transform.get_producer_of_operand %op[0] : (!op) -> !op
    transform.yield %grid, %a : !op, !op
  }

  transform.named_sequence @starts_costly_chain(%op: !op {transform.readonly}) -> !op {
    %first = transform.include @starts_online_chain failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %first epilogue at_least 4
    transform.yield %first : !op
  }

  transform.named_sequence @has_reduced_blocks(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op columns at_most 128
    transform.heddle.match_size %op columns at_least 65
    transform.heddle.match_size %op columns static
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false convolution false reduced true
    transform.yield %op : !op
  }

  transform.named_sequence @has_many_reduced_blocks(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_reduced_blocks failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm rows at_least 128
    %tiles = transform.heddle.count_tiles %mm [128, 128]
    %wave = transform.param.constant 132 : i64 -> !n
    transform.match.param.cmpi ge %tiles, %wave : !n
    transform.yield %mm : !op
  }

  transform.named_sequence @has_reduced_blocks_of_fp8(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_reduced_blocks failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_untiled %mm inputs [f8E4M3FN, f8E5M2]
    transform.yield %mm : !op
  }

  transform.named_sequence @is_tall_pair(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @is_paired failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm rows at_least 65
    transform.yield %mm : !op
  }
}
