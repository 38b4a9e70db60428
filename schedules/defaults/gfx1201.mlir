// WMMA on an RX 9070 XT, which has 64 compute units.
// Each rule takes the contractions that it matches, and leaves the rest to the next.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @wmma_for_online_chains failures(propagate) (%root) : (!op) -> ()
    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short wmma warps [2, 4]
    transform.heddle.pipeline %steps stages 2
    transform.include @wmma_for_packed failures(propagate) (%root) : (!op) -> ()
    // f32 is multiplied exactly, even where TF32 is allowed.
    transform.tune.alternatives<"tf32"> {
      transform.yield
    }, {
      transform.yield
    }
    transform.include @wmma_for_pairs failures(propagate) (%root) : (!op) -> ()

    %flat = transform.collect_matching @has_few_rows in %root : (!op) -> !op
    %tall = transform.heddle.swap_operands %flat
    transform.include @wmma_for_unaligned_streams failures(propagate) (%root) : (!op) -> ()
    %uncertain = transform.collect_matching @has_bytes_of_any_length in %root : (!op) -> !op
    transform.include @wmma_in_short_steps failures(propagate) (%uncertain) : (!op) -> ()
    %all = transform.collect_matching @suits_wmma in %root : (!op) -> !op
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %down, %across, %bytes = transform.heddle.pick_tile %mm from [
        [128, 128, 1, 4, 2, 128], [128, 64, 1, 4, 2, 128], [64, 64, 1, 2, 2, 128],
        [64, 32, 1, 4, 1, 256], [64, 16, 1, 4, 1, 256]
      ] multiprocessors 64 balance 64
      %split = transform.heddle.split_k %mm %parts
      transform.include @wmma failures(propagate)
        (%split, %rows, %columns, %down, %across, %bytes) : (!op, !n, !n, !n, !n, !n) -> !op
    }
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @suits_wmma(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2]
    transform.yield %op : !op
  }

  transform.named_sequence @has_bytes_of_any_length(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [i8, f8E4M3FN, f8E5M2]
    transform.heddle.match_size %op depth dynamic
    transform.yield %op : !op
  }
}
