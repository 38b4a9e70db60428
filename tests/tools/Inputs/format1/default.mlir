!op = !transform.any_op
module attributes {transform.with_named_sequence, heddle.format_version = 1} {

transform.named_sequence @is_paired(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false paired true : !op
  transform.yield %op : !op
}

transform.named_sequence @wgmma(%tile: !op {transform.consumed}, %grid: !op {transform.readonly}) -> !op {
  %step, %k = transform.heddle.tile_k %tile 128 bytes : (!op) -> (!op, !op)
  %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
  transform.heddle.map_to_mma %op wgmma warps [8, 1] : !op
  transform.heddle.copy_with %a, %b tma : !op, !op
  transform.heddle.specialize_warps %k : !op
  transform.heddle.stage_result %grid tma : !op
  transform.heddle.persist %grid group 8 : !op
  transform.yield %k : !op
}

transform.named_sequence @suits_wgmma(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false : !op
  transform.yield %op : !op
}

transform.named_sequence @is_large(%op: !op {transform.readonly}) -> !op {
  %mm = transform.include @suits_wgmma failures(propagate) (%op) : (!op) -> !op
  %tiles = transform.heddle.count_tiles %mm [128, 256] : (!op) -> !transform.param<i64>
  %enough = transform.param.constant 228 : i64 -> !transform.param<i64>
  transform.match.param.cmpi ge %tiles, %enough : !transform.param<i64>
  transform.yield %mm : !op
}

transform.named_sequence @is_medium(%op: !op {transform.readonly}) -> !op {
  %mm = transform.include @suits_wgmma failures(propagate) (%op) : (!op) -> !op
  %tiles = transform.heddle.count_tiles %mm [128, 64] : (!op) -> !transform.param<i64>
  %wave = transform.param.constant 132 : i64 -> !transform.param<i64>
  transform.match.param.cmpi gt %tiles, %wave : !transform.param<i64>
  transform.yield %mm : !op
}

transform.named_sequence @square(%all: !op {transform.consumed}) {
  transform.foreach %all : !op {
  ^bb0(%mm: !op):
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128] : (!op) -> (!op, !op)
    %k = transform.include @wgmma failures(propagate) (%tile, %grid) : (!op, !op) -> !op
    transform.heddle.pipeline %k stages 6 : !op
  }
  transform.yield 
}

transform.named_sequence @is_fp8(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f8E4M3FN, f8E5M2] computed false : !op
  transform.yield %op : !op
}

transform.named_sequence @is_f32(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f32] : !op
  transform.yield %op : !op
}

transform.named_sequence @has_computed_input(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] : !op
  transform.yield %op : !op
}

transform.named_sequence @is_untiled_matmul(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op inputs [f32, f16, bf16, i32, i16, i8, f8E4M3FN, f8E5M2, f8E4M3FNUZ, f8E5M2FNUZ] : !op
  transform.yield %op : !op
}

transform.named_sequence @is_untiled(%op: !op {transform.readonly}) -> !op {
  transform.heddle.match_untiled %op : !op
  transform.yield %op : !op
}

transform.named_sequence @fma_for_the_rest(%root: !op {transform.readonly}) {
  %matrices = transform.collect_matching @is_untiled_matmul in %root : (!op) -> !op
  transform.foreach %matrices : !op {
  ^bb0(%mm: !op):
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 16 : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_fma %op [8, 8] : !op
  }
  %others = transform.collect_matching @is_untiled in %root : (!op) -> !op
  transform.foreach %others : !op {
  ^bb0(%mm_2: !op):
    %tile, %grid = transform.heddle.tile_to_blocks %mm_2 [64, 64] : (!op) -> (!op, !op)
    %step_2, %k = transform.heddle.tile_k %tile 128 bytes : (!op) -> (!op, !op)
    %op_2, %a_2, %b_2 = transform.heddle.promote_operands %step_2 [0, 1] : (!op) -> (!op, !op, !op)
  }
  transform.yield 
}

transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
  %pairs = transform.collect_matching @is_paired in %root : (!op) -> !op
  %both, %grids = transform.heddle.tile_to_blocks %pairs [128, 128] : (!op) -> (!op, !op)
  %loops = transform.include @wgmma failures(propagate) (%both, %grids) : (!op, !op) -> !op
  transform.heddle.pipeline %loops stages 4 : !op
  transform.heddle.cluster %grids [2, 1] : !op
  %large = transform.collect_matching @is_large in %root : (!op) -> !op
  transform.foreach %large : !op {
  ^bb0(%mm: !op):
    %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256] : (!op) -> (!op, !op)
    %k = transform.include @wgmma failures(propagate) (%tile, %grid) : (!op, !op) -> !op
    transform.heddle.pipeline %k stages 4 : !op
    transform.heddle.cluster %grid [2, 1] : !op
  }
  %medium = transform.collect_matching @is_medium in %root : (!op) -> !op
  transform.include @square failures(propagate) (%medium) : (!op) -> ()
  %small = transform.collect_matching @suits_wgmma in %root : (!op) -> !op
  transform.foreach %small : !op {
  ^bb0(%mm_2: !op):
    %tile_2, %grid_2 = transform.heddle.tile_to_blocks %mm_2 [128, 64] : (!op) -> (!op, !op)
    %k_2 = transform.include @wgmma failures(propagate) (%tile_2, %grid_2) : (!op, !op) -> !op
    transform.heddle.pipeline %k_2 stages 8 : !op
  }
  %fp8 = transform.collect_matching @is_fp8 in %root : (!op) -> !op
  transform.include @square failures(propagate) (%fp8) : (!op) -> ()
  transform.tune.alternatives<"tf32"> selected_region = 0 {
  }, {
    %f32 = transform.collect_matching @is_f32 in %root : (!op) -> !op
    transform.include @square failures(propagate) (%f32) : (!op) -> ()
  }
  %computed = transform.collect_matching @has_computed_input in %root : (!op) -> !op
  transform.foreach %computed : !op {
  ^bb0(%mm_3: !op):
    %tile_3, %grid_3 = transform.heddle.tile_to_blocks %mm_3 [128, 128] : (!op) -> (!op, !op)
    %step, %k_3 = transform.heddle.tile_k %tile_3 128 bytes : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op wgmma warps [8, 1] : !op
    transform.heddle.stage_result %grid_3 tma : !op
  }
  transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
  transform.yield 
}

}
