// For contractions that no matrix unit takes.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  // Schedules every contraction in %root that is not tiled yet.
  transform.named_sequence @fma_for_the_rest(%root: !op {transform.readonly}) {
    %matrices = transform.collect_matching @is_untiled_matmul in %root : (!op) -> !op
    transform.foreach %matrices : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
      %step, %k = transform.heddle.tile_k %tile 16
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_fma %op [8, 8]
    }
    %others = transform.collect_matching @is_untiled in %root : (!op) -> !op
    transform.foreach %others : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
      %step, %k = transform.heddle.tile_k %tile 128 bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    }
    transform.yield
  }

  transform.named_sequence @is_untiled_matmul(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs
      [f32, f16, bf16, i32, i16, i8, f8E4M3FN, f8E5M2, f8E4M3FNUZ, f8E5M2FNUZ]
    transform.yield %op : !op
  }

  transform.named_sequence @is_untiled(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op
    transform.yield %op : !op
  }
}
