// For a function whose number of rows, a batch of tokens say, is known only at launch.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  // Gives each such function in %root variants for few rows. Rules that follow schedule each
  // variant for its bound.
  transform.named_sequence @vary_with_rows(%root: !op {transform.readonly}) {
    %all = transform.collect_matching @has_only_dynamic_rows in %root : (!op) -> !op
    %copies:4 = transform.heddle.make_variants %all rows [16, 64, 256, 1024]
    transform.yield
  }

  transform.named_sequence private @has_only_dynamic_rows(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op
    transform.heddle.match_size %op rows dynamic
    transform.heddle.match_size %op columns static
    transform.heddle.match_size %op depth static
    transform.yield %op : !op
  }
}
