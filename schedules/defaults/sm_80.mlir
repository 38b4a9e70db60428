// mma.sync fed by cp.async, on an A100.
// A block has 163 KB of shared memory, enough for steps of 128 bytes along K.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @mma_sync_for_online_chains failures(propagate) (%root) : (!op) -> ()
    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short mma_sync warps [2, 4]
    transform.heddle.copy_with %inputs cp_async
    transform.heddle.pipeline %steps stages 3 or_fewer
    %depth = transform.param.constant 128 : i64 -> !n
    transform.include @mma_sync_for_common_types failures(propagate) (%root, %depth) : (!op, !n) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
