// For norms, softmaxes and other reductions, on any target.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Makes contractions of the convolutions and einsums in %root, and reductions of its softmaxes.
  transform.named_sequence @flatten_all(%root: !op {transform.readonly}) {
    %all = transform.structured.match interface{TilingInterface} in %root : (!op) -> !op
    %flat = transform.heddle.flatten %all
    transform.yield
  }

  // Splits over blocks the reductions in %root that have few results, and many terms for each.
  transform.named_sequence @split_reductions(%root: !op {transform.readonly}) {
    %whole = transform.heddle.match_reduction in %root
    %parts, %unused:2 = transform.heddle.pick_rows %whole elements 4096 longest 32768 blocks 256
    %split = transform.heddle.split_k %whole %parts
    transform.yield
  }

  // Schedules every reduction in %root that is not tiled yet. It comes after the contractions,
  // so that they keep their epilogues.
  transform.named_sequence @tile_reductions(%root: !op {transform.readonly}) {
    transform.include @split_reductions failures(propagate) (%root) : (!op) -> ()
    %all = transform.heddle.match_reduction in %root
    %one, %rows, %columns = transform.heddle.pick_rows %all elements 4096 longest 32768 blocks 256
    %tile, %grid = transform.heddle.tile_to_blocks %all [%rows, %columns]
    transform.include @sum_long_rows_online failures(propagate) (%tile) : (!op) -> ()
    transform.yield
  }

  // Gives a block 64 whole rows of each of %products, with the reductions that follow. Returns
  // the contractions with their inputs promoted, those inputs, and the K loops.
  transform.named_sequence @tile_whole_rows(%products: !op {transform.consumed}) -> (!op, !op, !op) {
    %parts, %rows, %columns = transform.heddle.pick_rows %products elements 4096 longest 256 blocks 1
    %tile, %grid = transform.heddle.tile_to_blocks %products [64, %columns] whole_rows
    %step, %k = transform.heddle.tile_k %tile 64 bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    %inputs = transform.merge_handles %a, %b : !op
    transform.yield %op, %inputs, %k : !op, !op, !op
  }

  // The same for one product and the next, whose K is the first's whole row. The inputs that
  // are returned are the first's.
  transform.named_sequence @tile_chain(%first: !op {transform.readonly}) -> (!op, !op, !op) {
    %parts, %rows, %columns = transform.heddle.pick_rows %first elements 4096 longest 256 blocks 1
    %second = transform.heddle.match_chain %first
    %both = transform.merge_handles %first, %second : !op
    %tiles, %grid = transform.heddle.tile_to_blocks %both [64, %columns] whole_rows
    %tile, %next = transform.split_handle %tiles : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile 64 bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    %last, %c, %d = transform.heddle.promote_operands %next [0, 1]
    %ops = transform.merge_handles %op, %last : !op
    %inputs = transform.merge_handles %a, %b : !op
    transform.yield %ops, %inputs, %k : !op, !op, !op
  }

  // Takes the products in %root whose rows fit a tile and feed a reduction or another product.
  transform.named_sequence @tile_short_rows(%root: !op {transform.readonly}) -> (!op, !op, !op) {
    %firsts = transform.collect_matching @starts_chain in %root : (!op) -> !op
    %chains:3 = transform.foreach %firsts : !op -> !op, !op, !op {
    ^bb0(%first: !op):
      %op, %inputs, %k = transform.include @tile_chain failures(propagate) (%first) : (!op) -> (!op, !op, !op)
      transform.yield %op, %inputs, %k : !op, !op, !op
    }
    // Narrow tiles pay only where a second launch would take longer.
    %small = transform.collect_matching @has_few_tiles in %root : (!op) -> !op
    transform.heddle.split_columns %small at_least 16
    %reduced = transform.collect_matching @has_reduced_rows in %root : (!op) -> !op
    %singles:3 = transform.foreach %reduced : !op -> !op, !op, !op {
    ^bb0(%mm: !op):
      %op, %inputs, %k = transform.include @tile_whole_rows failures(propagate) (%mm) : (!op) -> (!op, !op, !op)
      transform.yield %op, %inputs, %k : !op, !op, !op
    }
    %ops = transform.merge_handles %chains#0, %singles#0 : !op
    %inputs = transform.merge_handles %chains#1, %singles#1 : !op
    %loops = transform.merge_handles %chains#2, %singles#2 : !op
    transform.yield %ops, %inputs, %loops : !op, !op, !op
  }

  transform.named_sequence private @has_few_tiles(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false convolution false
    %tiles = transform.heddle.count_tiles %op [128, 128]
    %many = transform.param.constant 132 : i64 -> !n
    transform.match.param.cmpi lt %tiles, %many : !n
    transform.yield %op : !op
  }

  // A product whose rows fit a tile, and are then reduced.
  transform.named_sequence @has_reduced_rows(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op columns at_most 256
    transform.heddle.match_size %op columns static
    transform.heddle.match_size %op depth at_most 8192
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false convolution false reduced true scaled false
    transform.yield %op : !op
  }

  // The first of two products whose rows are short enough for shared memory to hold the second's inputs.
  transform.named_sequence @starts_chain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_size %op columns at_most 128
    transform.heddle.match_size %op columns static
    transform.heddle.match_size %op depth at_most 8192
    transform.heddle.match_untiled %op inputs [f16, bf16] computed false convolution false
    %second = transform.heddle.match_chain %op
    transform.heddle.match_size %second columns at_most 128
    transform.heddle.match_size %second columns static
    transform.heddle.match_untiled %second inputs [f16, bf16]
    transform.yield %op : !op
  }
}
