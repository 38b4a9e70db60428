// What `heddle tune` searches on Hopper. The first options suit a large product. Where there are
// two alternatives, region 1 does what their name says. The search changes one knob at a time, so
// choices that only work together are one knob.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()

    // Each group of knobs is in a loop, so it is reached only if the function has such an op.
    %decoding = transform.collect_matching @starts_flat_chain in %root : (!op) -> !op
    transform.foreach %decoding : !op {
    ^bb0(%first: !op):
      transform.include @decode failures(propagate) (%first) : (!op) -> ()
    }
    %chains = transform.collect_matching @starts_online_chain in %root : (!op) -> !op
    transform.foreach %chains : !op {
    ^bb0(%first: !op):
      transform.include @online_chain failures(propagate) (%first) : (!op) -> ()
    }
    %convolutions = transform.collect_matching @is_convolution in %root : (!op) -> !op
    transform.foreach %convolutions : !op {
    ^bb0(%mm: !op):
      transform.include @gather_patches failures(propagate) (%mm) : (!op) -> ()
    }
    transform.include @prepare_quantized failures(propagate) (%root) : (!op) -> ()
    %packed = transform.collect_matching @has_packed_first_input in %root : (!op) -> !op
    transform.foreach %packed : !op {
    ^bb0(%mm: !op):
      transform.include @packed failures(propagate) (%mm) : (!op) -> ()
    }

    %with_products = transform.include @find_functions_with_products failures(propagate) (%root) : (!op) -> !op
    transform.foreach %with_products : !op {
    ^bb0(%function: !op):
      transform.include @products failures(propagate) (%function) : (!op) -> ()
    }
    transform.include @tune_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @products(%root: !op {transform.readonly}) {
    transform.include @swap_by_knob failures(propagate) (%root) : (!op) -> ()
    %narrow = transform.collect_matching @is_narrow in %root : (!op) -> !op
    transform.include @wgmma failures(propagate) (%narrow) : (!op) -> ()
    %f32 = transform.collect_matching @is_f32 in %root : (!op) -> !op
    // TF32 changes the result, so it is selected here and only `--set tf32=1` allows it.
    transform.tune.alternatives<"tf32"> selected_region = 0 {
      transform.include @fma failures(propagate) (%f32) : (!op) -> ()
    }, {
      transform.include @wgmma failures(propagate) (%f32) : (!op) -> ()
    }
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  // Attention, and any other chain that one loop can take. A warpgroup has 64 of the queries.
  transform.named_sequence @online_chain(%first: !op {transform.consumed}) {
    %rows, %warps = transform.tune.alternatives<"queries"> -> !n, !n {
      %m = transform.param.constant 128 : i64 -> !n
      %w = transform.param.constant 8 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }, {
      %m = transform.param.constant 64 : i64 -> !n
      %w = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }, {
      %m = transform.param.constant 192 : i64 -> !n
      %w = transform.param.constant 12 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }
    %keys = transform.tune.knob<"keys"> options = [128, 64, 192] -> !n
    %stages = transform.tune.knob<"key_stages"> options = [2, 3, 4] -> !n
    %ops, %inputs, %loop, %grid = transform.include @tile_chains_online failures(propagate)
      (%first, %rows, %keys) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %ops wgmma warps [%warps, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.pipeline %loop stages %stages
    transform.heddle.specialize_warps %loop

    transform.tune.alternatives<"multiply_in_turn"> {
      transform.heddle.overlap_products %loop
    }, {
      transform.yield
    }
    transform.tune.alternatives<"persist"> {
      transform.yield
    }, {
      transform.heddle.persist %grid group 8
    }
    transform.tune.alternatives<"store_directly"> {
      transform.heddle.stage_result %grid tma
    }, {
      transform.yield
    }
    transform.yield
  }

  // Weights that are unpacked in registers. They are a tile's rows, and the tokens its columns.
  transform.named_sequence @packed(%mm: !op {transform.consumed}) {
    %rows, %warps = transform.tune.alternatives<"weight_rows"> -> !n, !n {
      %m = transform.param.constant 128 : i64 -> !n
      %w = transform.param.constant 8 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }, {
      %m = transform.param.constant 64 : i64 -> !n
      %w = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }
    %columns = transform.tune.knob<"tokens"> options = [128, 256, 64, 32, 16] -> !n
    %depth = transform.tune.knob<"weight_step_bytes"> options = [128, 256] -> !n
    %stages = transform.tune.knob<"weight_stages"> options = [4, 3, 6, 8, 12] -> !n
    %parts = transform.tune.knob<"weight_parts"> options = [1, 2, 4] -> !n
    %cluster = transform.tune.knob<"weight_cluster"> options = [1, 2] -> !n
    %op, %inputs, %k, %grid = transform.include @tile_packed failures(propagate)
      (%mm, %parts, %rows, %columns, %depth) : (!op, !n, !n, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %op wgmma warps [%warps, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.pipeline %k stages %stages
    transform.heddle.specialize_warps %k
    transform.heddle.cluster %grid [%cluster, 1]
    transform.heddle.overlap_launches %grid
    transform.tune.alternatives<"block_for_each_tile"> {
      transform.heddle.persist %grid group 8
      transform.heddle.stage_result %grid tma
    }, {
      transform.yield
    }
    transform.yield
  }

  // With few queries, blocks take parts of the keys.
  transform.named_sequence @decode(%first: !op {transform.consumed}) {
    %parts = transform.tune.knob<"key_parts"> options = [4, 1, 2, 8, 16, 32] -> !n
    %rows = transform.param.constant 16 : i64 -> !n
    %keys = transform.tune.knob<"keys"> options = [128, 64, 192] -> !n
    %stages = transform.tune.knob<"key_stages"> options = [2, 3, 4] -> !n
    %second = transform.heddle.match_chain %first online
    %scores, %sums = transform.heddle.split_chain %first, %second %parts
    %columns = transform.heddle.measure %sums columns multiple_of 64
    %ops, %inputs, %loop, %grid = transform.include @tile_online failures(propagate)
      (%scores, %sums, %rows, %columns, %keys) : (!op, !op, !n, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %ops mma_sync warps [1, 4]
    transform.heddle.pipeline %loop stages %stages
    transform.yield
  }

  transform.named_sequence @gather_patches(%mm: !op {transform.consumed}) {
    %rows = transform.tune.knob<"pixels"> options = [128, 64] -> !n
    %columns = transform.tune.knob<"filters"> options = [128, 64, 192, 256, 32] -> !n
    %stages = transform.tune.knob<"patch_stages"> options = [3, 2, 4, 6] -> !n
    %warps = transform.tune.knob<"patch_warps"> options = [8, 4] -> !n
    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
    %step, %k = transform.heddle.tile_k %tile 128 bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.map_to_mma %op wgmma warps [%warps, 1]
    transform.heddle.copy_with %a, %b cp_async
    transform.heddle.pipeline %k stages %stages
    transform.heddle.stage_result %grid tma
    transform.yield
  }

  // A layout is the tile's rows, and how the block's threads share them.
  transform.named_sequence @wgmma(%whole: !op {transform.consumed}) {
    %mm = transform.include @split_by_knob failures(propagate) (%whole) : (!op) -> !op
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    %c256 = transform.param.constant 256 : i64 -> !n
    transform.tune.alternatives<"layout"> {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c128) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [8, 1]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c64) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [4, 1]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c256) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [8, 1]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c128) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [4, 1]
      transform.heddle.alternate_tiles %grid
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c64) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_mma %op wgmma warps [4, 1]
      transform.heddle.alternate_tiles %grid
    }, {
      // Narrow copies, where TMA would have unaligned rows repacked first.
      %op, %a, %b, %k, %grid = transform.include @tile failures(propagate) (%mm, %c128)
        : (!op, !n) -> (!op, !op, !op, !op, !op)
      transform.heddle.map_to_mma %op wgmma warps [8, 1]
      transform.heddle.pipeline %k stages 2
    }
    transform.yield
  }

  transform.named_sequence @fma(%whole: !op {transform.consumed}) {
    %mm = transform.include @split_by_knob failures(propagate) (%whole) : (!op) -> !op
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    %c256 = transform.param.constant 256 : i64 -> !n
    transform.tune.alternatives<"layout"> {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c128) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_fma %op [8, 16]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c64) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_fma %op [8, 8]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c256) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_fma %op [16, 8]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c128) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_fma %op [8, 8]
    }, {
      %op, %grid = transform.include @feed_by_tma failures(propagate) (%mm, %c64) : (!op, !n) -> (!op, !op)
      transform.heddle.map_to_fma %op [4, 4]
    }, {
      %op, %a, %b, %k, %grid = transform.include @tile failures(propagate) (%mm, %c128)
        : (!op, !n) -> (!op, !op, !op, !op, !op)
      transform.heddle.map_to_fma %op [8, 8]
      transform.heddle.pipeline %k stages 2
    }
    transform.yield
  }

  // Returns the contraction, its promoted inputs, the K loop and the grid.
  transform.named_sequence @tile(%mm: !op {transform.consumed}, %rows: !n {transform.readonly})
      -> (!op, !op, !op, !op, !op) {
    %columns = transform.tune.knob<"columns"> options = [256, 192, 128, 64, 32, 16] -> !n
    %k_bytes = transform.tune.knob<"k_bytes"> options = [128, 256] -> !n
    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
    %step, %k = transform.heddle.tile_k %tile %k_bytes bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]

    transform.tune.alternatives<"store_directly"> {
      transform.heddle.stage_result %grid tma
    }, {
      transform.yield
    }
    transform.tune.alternatives<"fetch_ahead"> {
      transform.yield
    }, {
      transform.heddle.fetch_ahead %grid
    }
    transform.tune.alternatives<"launch_in_turn"> {
      transform.heddle.overlap_launches %grid
    }, {
      transform.yield
    }
    transform.yield %op, %a, %b, %k, %grid : !op, !op, !op, !op, !op
  }

  // Returns the contraction and the grid.
  transform.named_sequence @feed_by_tma(%mm: !op {transform.consumed}, %rows: !n {transform.readonly})
      -> (!op, !op) {
    %stages = transform.tune.knob<"stages"> options = [4, 3, 5, 6, 8, 12] -> !n
    %group = transform.tune.knob<"group"> options = [8, 4, 16] -> !n
    %op, %a, %b, %k, %grid = transform.include @tile failures(propagate) (%mm, %rows)
      : (!op, !n) -> (!op, !op, !op, !op, !op)
    transform.heddle.pipeline %k stages %stages
    transform.heddle.specialize_warps %k
    transform.heddle.persist %grid group %group

    // The input that streams through L2, and leaves it to the other: neither, the first, or the second.
    transform.tune.alternatives<"evict"> {
      transform.heddle.copy_with %a, %b tma
    }, {
      transform.heddle.copy_with %a tma evict first
      transform.heddle.copy_with %b tma evict last
    }, {
      transform.heddle.copy_with %a tma evict last
      transform.heddle.copy_with %b tma evict first
    }
    // What blocks share: the second input, nothing, the first input, or the last wave's work.
    transform.tune.alternatives<"share"> {
      transform.heddle.cluster %grid [2, 1]
    }, {
      transform.yield
    }, {
      transform.heddle.cluster %grid [1, 2]
    }, {
      transform.heddle.stream_k %grid
    }
    transform.yield %op, %grid : !op, !op
  }

  transform.named_sequence @starts_flat_chain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op rows at_most 16
    %first = transform.include @starts_online_chain failures(propagate) (%op) : (!op) -> !op
    transform.yield %first : !op
  }

  transform.named_sequence @is_narrow(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false convolution false
    transform.yield %op : !op
  }
}
