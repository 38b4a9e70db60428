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
}
