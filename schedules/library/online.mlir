// For sums whose terms need an earlier reduction, as attention's do, on any target.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Makes ready the chains in %root that one loop can take. Heads that share K and V become the
  // rows of one tile, if they have few each.
  transform.named_sequence @prepare_online_chains(%root: !op {transform.readonly}) {
    %all = transform.collect_matching @may_start_online_chain in %root : (!op) -> !op
    transform.foreach %all : !op {
    ^bb0(%first: !op):
      %second = transform.heddle.match_chain %first online
      transform.heddle.round_probabilities %first, %second
      %both = transform.merge_handles %first, %second : !op
      %stacked = transform.heddle.stack_batches %both rows 16
    }
    transform.yield
  }

  // Gives each block %rows rows of a chain, and takes its inner dimension in steps of %keys.
  // Returns the contractions, the inputs that are promoted, the loop and the grid.
  transform.named_sequence @tile_online(%first: !op {transform.consumed}, %second: !op {transform.consumed},
      %rows: !n {transform.readonly}, %columns: !n {transform.readonly},
      %keys: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %tile, %grid = transform.heddle.tile_to_blocks %second [%rows, %columns]
    %step, %loop = transform.heddle.tile_k %tile %keys
    %score = transform.heddle.fuse_into %first, %loop
    transform.heddle.skip_masked %loop
    %s, %q, %k = transform.heddle.promote_operands %score [0, 1]
    %o, %v = transform.heddle.promote_operands %step [1]
    %ops = transform.merge_handles %s, %o : !op
    %inputs = transform.merge_handles %q, %k, %v : !op
    transform.yield %ops, %inputs, %loop, %grid : !op, !op, !op, !op
  }

  // The same for each chain that starts with one of %firsts.
  transform.named_sequence @tile_chains_online(%firsts: !op {transform.consumed},
      %rows: !n {transform.readonly}, %keys: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %all:4 = transform.foreach %firsts : !op -> !op, !op, !op, !op {
    ^bb0(%first: !op):
      %second = transform.heddle.match_chain %first online
      %columns = transform.heddle.measure %second columns multiple_of 16
      %each:4 = transform.include @tile_online failures(propagate)
        (%first, %second, %rows, %columns, %keys) : (!op, !op, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.yield %each#0, %each#1, %each#2, %each#3 : !op, !op, !op, !op
    }
    transform.yield %all#0, %all#1, %all#2, %all#3 : !op, !op, !op, !op
  }

  // The same for the chains in %root that have at most 16 rows. The keys are split until there
  // are a few hundred blocks. Threads copy them, so a paged cache is read where it lies.
  transform.named_sequence @tile_decoding(%root: !op {transform.readonly}, %keys: !n {transform.readonly}) -> !op {
    %rows = transform.param.constant 16 : i64 -> !n
    %firsts = transform.collect_matching @starts_decoding in %root : (!op) -> !op
    %all = transform.foreach %firsts : !op -> !op {
    ^bb0(%first: !op):
      %second = transform.heddle.match_chain %first online
      %parts, %unused:3 = transform.heddle.pick_tile %second from [[16, 256, 1]] multiprocessors 264 balance 64
      %scores, %sums = transform.heddle.split_chain %first, %second %parts
      %columns = transform.heddle.measure %sums columns multiple_of 64
      %each:4 = transform.include @tile_online failures(propagate)
        (%scores, %sums, %rows, %columns, %keys) : (!op, !op, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.heddle.pipeline %each#2 stages 2
      transform.yield %each#0 : !op
    }
    transform.yield %all : !op
  }

  // Gives each maximum among %tiled that is over a long row the loop of the sum that needs it.
  transform.named_sequence @sum_long_rows_online(%tiled: !op {transform.readonly}) {
    %maxima = transform.collect_matching @starts_long_row in %tiled : (!op) -> !op
    transform.foreach %maxima : !op {
    ^bb0(%first: !op):
      %sum = transform.heddle.match_chain %first online
      %step, %loop = transform.heddle.tile_k %sum 8192
      %none = transform.heddle.fuse_into %first, %loop
    }
    transform.yield
  }

  transform.named_sequence private @starts_long_row(%op: !op {transform.readonly}) -> !op {
    %terms = transform.heddle.measure %op terms
    %longest = transform.param.constant 32768 : i64 -> !n
    transform.match.param.cmpi gt %terms, %longest : !n
    %sum = transform.heddle.match_chain %op online
    transform.yield %op : !op
  }

  transform.named_sequence private @may_start_online_chain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op depth at_most 512
    transform.heddle.match_size %op depth static
    transform.heddle.match_untiled %op inputs [f16, bf16]
    %second = transform.heddle.match_chain %op online
    transform.heddle.match_size %second columns at_most 256
    transform.heddle.match_size %second columns at_least 2
    transform.heddle.match_size %second columns static
    transform.yield %op : !op
  }

  // The first contraction of a chain in 16 bits, whose K and whose last columns are at most 256.
  transform.named_sequence @starts_online_chain(%op: !op {transform.readonly}) -> !op {
    %first = transform.include @may_start_online_chain failures(propagate) (%op) : (!op) -> !op
    %second = transform.heddle.match_chain %first online
    transform.heddle.match_untiled %second inputs [f16, bf16]
    transform.yield %first : !op
  }

  // The same, with at most 128.
  transform.named_sequence @starts_narrow_chain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op depth at_most 256
    %first = transform.include @starts_online_chain failures(propagate) (%op) : (!op) -> !op
    %second = transform.heddle.match_chain %first online
    transform.heddle.match_size %second columns at_most 128
    transform.yield %first : !op
  }

  transform.named_sequence private @starts_decoding(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op rows at_most 16
    %first = transform.include @starts_online_chain failures(propagate) (%op) : (!op) -> !op
    transform.yield %first : !op
  }
}
