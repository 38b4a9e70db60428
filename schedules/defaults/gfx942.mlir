// MFMA on an MI300, with one of three tiles.
// Each rule takes the contractions that it matches, and leaves the rest to the next.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @flatten_all failures(propagate) (%root) : (!op) -> ()
    transform.include @vary_with_rows failures(propagate) (%root) : (!op) -> ()
    transform.include @mfma_for_online_chains failures(propagate) (%root) : (!op) -> ()
    %short, %inputs, %steps = transform.include @tile_short_rows failures(propagate) (%root) : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_mma %short mfma warps [2, 4] : !op
    transform.heddle.pipeline %steps stages 2 : !op
    transform.include @mfma_for_packed failures(propagate) (%root) : (!op) -> ()
    // f32 is multiplied exactly, even where TF32 is allowed.
    transform.tune.alternatives<"tf32"> {
      transform.yield
    }, {
      transform.yield
    }
    %c2 = transform.param.constant 2 : i64 -> !n
    %c4 = transform.param.constant 4 : i64 -> !n
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    %c256 = transform.param.constant 256 : i64 -> !n
    transform.include @mfma_for_pairs failures(propagate) (%root) : (!op) -> ()
    %large = transform.collect_matching @is_large in %root : (!op) -> !op
    transform.include @mfma failures(propagate) (%large, %c256, %c128, %c4) : (!op, !n, !n, !n) -> ()
    %medium = transform.collect_matching @is_medium in %root : (!op) -> !op
    transform.include @mfma failures(propagate) (%medium, %c128, %c128, %c2) : (!op, !n, !n, !n) -> ()
    %small = transform.collect_matching @suits_mfma in %root : (!op) -> !op
    transform.include @mfma failures(propagate) (%small, %c64, %c64, %c2) : (!op, !n, !n, !n) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.include @tile_reductions failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @suits_mfma(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, f32, i8, f8E4M3FNUZ, f8E5M2FNUZ] : !op
    transform.yield %op : !op
  }

  // An MI300X has 304 compute units. The largest tile needs two rounds to pay.
  transform.named_sequence @is_large(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @suits_mfma failures(propagate) (%op) : (!op) -> !op
    %tiles = transform.heddle.count_tiles %mm [256, 128] : (!op) -> !n
    %enough = transform.param.constant 608 : i64 -> !n
    transform.match.param.cmpi ge %tiles, %enough : !n
    transform.yield %mm : !op
  }

  // Enough tiles for three quarters of them.
  transform.named_sequence @is_medium(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @suits_mfma failures(propagate) (%op) : (!op) -> !op
    %tiles = transform.heddle.count_tiles %mm [128, 128] : (!op) -> !n
    %enough = transform.param.constant 228 : i64 -> !n
    transform.match.param.cmpi ge %tiles, %enough : !n
    transform.yield %mm : !op
  }
}
