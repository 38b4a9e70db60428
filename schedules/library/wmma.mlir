// For RDNA's matrix cores.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Schedules each of %contractions in tiles of %rows by %columns, for %down by 2 waves.
  // A step of 128 bytes along K spans the banks, and LDS holds one step.
  transform.named_sequence @wmma(%contractions: !op {transform.consumed},
                                 %rows: !n {transform.readonly},
                                 %columns: !n {transform.readonly},
                                 %down: !n {transform.readonly}) {
    transform.foreach %contractions : !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns] : (!op, !n, !n) -> (!op, !op)
      %step, %k = transform.heddle.tile_k %tile 128 bytes : (!op) -> (!op, !op)
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
      transform.heddle.map_to_mma %op wmma warps [%down, 2] : !op, !n
      transform.heddle.pipeline %k stages 2 : !op
    }
    transform.yield
  }

  // Schedules the siblings in %root. They share a block only if one handle holds both.
  transform.named_sequence @wmma_for_pairs(%root: !op {transform.readonly}) {
    %pairs = transform.collect_matching @is_wmma_pair in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %pairs [128, 64] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 128 bytes : (!op) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %op wmma warps [4, 2] : !op
    transform.heddle.pipeline %k stages 1 : !op
    transform.yield
  }

  transform.named_sequence private @is_wmma_pair(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] paired true : !op
    transform.yield %op : !op
  }
}
