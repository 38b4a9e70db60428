// mma.sync, fed by a producer's TMA. What TMA cannot copy goes as on sm_120.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @mma_sync_for_online_chains failures(propagate) (%root) : (!op) -> ()

    transform.include @mma_sync_for_microscaled failures(propagate) (%root) : (!op) -> ()

    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short mma_sync warps [2, 4]
    transform.heddle.copy_with %inputs cp_async
    transform.heddle.pipeline %steps stages 3 or_fewer
    %depth = transform.param.constant 64 : i64 -> !n
    transform.include @mma_sync_for_quantized failures(propagate) (%root, %depth) : (!op, !n) -> ()

    %flat = transform.collect_matching @has_few_rows in %root : (!op) -> !op
    %tall = transform.heddle.swap_operands %flat
    %plain = transform.collect_matching @suits_tma in %root : (!op) -> !op
    transform.foreach %plain : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %down, %across, %bytes, %stages = transform.heddle.pick_tile %mm from [
        [128, 128, 1, 2, 4, 64, 5], [128, 64, 1, 4, 2, 128, 3], [64, 64, 1, 2, 2, 128, 5], [64, 32, 1, 4, 1, 128, 7],
        [64, 16, 1, 4, 1, 128, 8]
      ] multiprocessors 170 balance 64
      %split = transform.heddle.split_k %mm %parts
      %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
      %step, %k = transform.heddle.tile_k %tile %bytes bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      transform.heddle.map_to_mma %op mma_sync warps [%down, %across]
      transform.heddle.copy_with %a, %b tma
      transform.heddle.pipeline %k stages %stages or_fewer
      transform.heddle.specialize_warps %k
      transform.heddle.stage_result %grid tma
      transform.heddle.persist %grid group 8
      transform.heddle.overlap_launches %grid
    }

    transform.include @mma_sync_for_common_types failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @mma_sync_for_fp8 failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @suits_tma(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @is_plain failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_untiled %mm inputs [f16, bf16, i8, f8E4M3FN, f8E5M2]
    transform.yield %mm : !op
  }
}
