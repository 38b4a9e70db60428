// MFMA on an MI300X, which has 304 compute units.
// Each rule takes the contractions that it matches, and leaves the rest to the next.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @mfma_for_online_chains failures(propagate) (%root) : (!op) -> ()
    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short mfma warps [2, 4]
    transform.heddle.pipeline %steps stages 2
    transform.include @mfma_for_packed failures(propagate) (%root) : (!op) -> ()
    // f32 is multiplied exactly, even where TF32 is allowed.
    transform.tune.alternatives<"tf32"> {
      transform.yield
    }, {
      transform.yield
    }
    transform.include @mfma_for_pairs failures(propagate) (%root) : (!op) -> ()

    // Each compute unit keeps one block. With few waves of tiles, the last one's steps along K are shared out.
    %uneven = transform.collect_matching @has_few_waves in %root : (!op) -> !op
    %streamed:2 = transform.include @mfma_for_large failures(propagate) (%uneven) : (!op) -> (!op, !op)
    transform.heddle.stream_k %streamed#1
    %large = transform.collect_matching @is_large in %root : (!op) -> !op
    %whole:2 = transform.include @mfma_for_large failures(propagate) (%large) : (!op) -> (!op, !op)

    // Two blocks of these tiles share a compute unit.
    %flat = transform.collect_matching @has_few_rows in %root : (!op) -> !op
    %tall = transform.heddle.swap_operands %flat
    transform.include @mfma_for_unaligned_streams failures(propagate) (%root) : (!op) -> ()
    %all = transform.collect_matching @suits_mfma in %root : (!op) -> !op
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %down, %across, %bytes = transform.heddle.pick_tile %mm from [
        [128, 128, 1, 2, 2, 128], [128, 64, 1, 2, 2, 128], [64, 64, 1, 2, 2, 128],
        [64, 32, 1, 4, 1, 256], [64, 16, 1, 4, 1, 256], [32, 16, 1, 2, 1, 256]
      ] multiprocessors 608 balance 64
      %split = transform.heddle.split_k %mm %parts
      transform.include @mfma failures(propagate)
        (%split, %rows, %columns, %down, %across, %bytes) : (!op, !n, !n, !n, !n, !n) -> !op
    }
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @suits_mfma(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, f32, i8, f8E4M3FNUZ, f8E5M2FNUZ]
    transform.yield %op : !op
  }

  // Enough tiles for three quarters of the compute units.
  transform.named_sequence @is_large(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @suits_mfma failures(propagate) (%op) : (!op) -> !op
    transform.include @is_plain failures(propagate) (%mm) : (!op) -> !op
    transform.heddle.match_size %mm rows at_least 256
    transform.heddle.match_size %mm columns at_least 256
    transform.heddle.match_size %mm lhs_alignment at_least 16
    transform.heddle.match_size %mm rhs_alignment at_least 16
    %tiles = transform.heddle.count_tiles %mm [256, 256]
    %enough = transform.param.constant 228 : i64 -> !n
    transform.match.param.cmpi ge %tiles, %enough : !n
    transform.yield %mm : !op
  }

  // A second wave that is at most half full, and a K that pays for the partial sums.
  transform.named_sequence @has_few_waves(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @is_large failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm rows static
    transform.heddle.match_size %mm depth at_least 8192
    %tiles = transform.heddle.count_tiles %mm [256, 256]
    %one = transform.param.constant 304 : i64 -> !n
    %most = transform.param.constant 456 : i64 -> !n
    transform.match.param.cmpi gt %tiles, %one : !n
    transform.match.param.cmpi le %tiles, %most : !n
    transform.yield %mm : !op
  }
}
