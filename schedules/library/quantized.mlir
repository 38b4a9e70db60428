// For products of quantized inputs, on any target.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Takes out the scales of the products in %root that gain by it, and makes packed weights the
  // first input, which is the one that an instruction takes from registers.
  transform.named_sequence @prepare_quantized(%root: !op {transform.readonly}) {
    // Scaled in f32, the inputs suit no matrix unit. If both are packed, they may suit a faster one.
    %wide = transform.collect_matching @multiplies_f32 in %root : (!op) -> !op
    transform.heddle.factor_scales %wide
    %mixed = transform.collect_matching @has_two_types in %root : (!op) -> !op
    transform.heddle.factor_scales %mixed
    %both = transform.collect_matching @has_two_packed_inputs in %root : (!op) -> !op
    transform.heddle.factor_scales %both
    %second = transform.collect_matching @has_packed_second_input in %root : (!op) -> !op
    transform.heddle.swap_operands %second
    // With few columns, a step has fewer sums to scale than weights.
    %thin = transform.collect_matching @is_packed_and_thin in %root : (!op) -> !op
    transform.heddle.factor_scales %thin groups 128
    transform.yield
  }

  // Schedules the products in %root whose scales the target's instruction can apply. %depth is the step along K, in
  // bytes. Returns the contractions, their promoted inputs, the K loops, and the grids.
  transform.named_sequence @tile_microscaled(%root: !op {transform.readonly}, %columns: !n {transform.readonly},
      %depth: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %all = transform.collect_matching @is_untiled in %root : (!op) -> !op
    transform.heddle.factor_scales %all in_instruction
    %scaled = transform.collect_matching @has_scales in %root : (!op) -> !op
    %made:4 = transform.foreach %scaled : !op -> !op, !op, !op, !op {
    ^bb0(%mm: !op):
      %tile, %grid = transform.heddle.tile_to_blocks %mm [128, %columns]
      %step, %k = transform.heddle.tile_k %tile %depth bytes
      %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
      %inputs = transform.merge_handles %a, %b : !op
      transform.yield %op, %inputs, %k, %grid : !op, !op, !op, !op
    }
    transform.yield %made#0, %made#1, %made#2, %made#3 : !op, !op, !op, !op
  }

  // Returns the contraction with its first input unpacked in registers, both promoted inputs, the
  // K loop, and the grid. %depth is the step along K, in bytes of what is multiplied.
  transform.named_sequence @tile_packed(%mm: !op {transform.consumed}, %parts: !n {transform.readonly},
      %rows: !n {transform.readonly}, %columns: !n {transform.readonly},
      %depth: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %split = transform.heddle.split_k %mm %parts
    %tile, %grid = transform.heddle.tile_to_blocks %split [%rows, %columns]
    %step, %k = transform.heddle.tile_k %tile %depth bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.unpack_in_registers %a
    %inputs = transform.merge_handles %a, %b : !op
    transform.yield %op, %inputs, %k, %grid : !op, !op, !op, !op
  }

  // The same for those of %all that have few columns, in tiles for 4 by 1 warps. They stream their
  // weights from memory, so any GPU gets several small blocks for each multiprocessor.
  transform.named_sequence @tile_thin_packed(%all: !op {transform.readonly}) -> (!op, !op, !op, !op) {
    %thin = transform.collect_matching @is_packed_and_narrow in %all : (!op) -> !op
    %made:4 = transform.foreach %thin : !op -> !op, !op, !op, !op {
    ^bb0(%mm: !op):
      %parts, %rows, %columns, %cluster, %depth = transform.heddle.pick_tile %mm from [
        [64, 16, 1, 256], [64, 32, 1, 256], [64, 64, 1, 128]
      ] multiprocessors 512 balance 64
      %one:4 = transform.include @tile_packed failures(propagate)
        (%mm, %parts, %rows, %columns, %depth) : (!op, !n, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.yield %one#0, %one#1, %one#2, %one#3 : !op, !op, !op, !op
    }
    transform.yield %made#0, %made#1, %made#2, %made#3 : !op, !op, !op, !op
  }

  // The same for all of %all, in tiles of 128x128.
  transform.named_sequence @tile_wide_packed(%all: !op {transform.consumed},
      %depth: !n {transform.readonly}) -> (!op, !op, !op, !op) {
    %whole = transform.param.constant 1 : i64 -> !n
    %side = transform.param.constant 128 : i64 -> !n
    %made:4 = transform.foreach %all : !op -> !op, !op, !op, !op {
    ^bb0(%mm: !op):
      %one:4 = transform.include @tile_packed failures(propagate)
        (%mm, %whole, %side, %side, %depth) : (!op, !n, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.yield %one#0, %one#1, %one#2, %one#3 : !op, !op, !op, !op
    }
    transform.yield %made#0, %made#1, %made#2, %made#3 : !op, !op, !op, !op
  }

  transform.named_sequence @has_packed_first_input(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16] convolution false packed 0
    transform.yield %op : !op
  }

  transform.named_sequence @has_packed_second_input(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16] convolution false packed 1
    transform.yield %op : !op
  }

  // The second is then computed on its way to shared memory, which only `vector` copies do.
  transform.named_sequence @has_two_packed_inputs(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_packed_first_input failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_untiled %mm packed 1
    transform.yield %mm : !op
  }

  transform.named_sequence @is_scaled(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false scaled true
    transform.yield %op : !op
  }

  transform.named_sequence private @has_scales(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op scaled true
    transform.yield %op : !op
  }

  transform.named_sequence private @multiplies_f32(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32] convolution false
    transform.yield %op : !op
  }

  transform.named_sequence private @has_two_types(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op convolution false mixed true
    transform.yield %op : !op
  }

  transform.named_sequence private @is_packed_and_narrow(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_packed_first_input failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm columns at_most 64
    transform.yield %mm : !op
  }

  transform.named_sequence private @is_packed_and_thin(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_packed_first_input failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm columns at_most 32
    transform.yield %mm : !op
  }
}
