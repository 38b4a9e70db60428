// What the defaults ask of a contraction that is not tiled yet.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_convolution(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] convolution true
    transform.yield %op : !op
  }

  transform.named_sequence @is_f32_convolution(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32] convolution true
    transform.yield %op : !op
  }

  transform.named_sequence @has_common_type(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false
    transform.yield %op : !op
  }

  transform.named_sequence @has_integers(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [i8]
    transform.yield %op : !op
  }

  transform.named_sequence @is_fp8(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f8E4M3FN, f8E5M2] computed false convolution false
    transform.yield %op : !op
  }

  transform.named_sequence @is_f32(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32] computed false convolution false
    transform.yield %op : !op
  }

  transform.named_sequence @is_paired(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] computed false paired true
    transform.yield %op : !op
  }

  transform.named_sequence @has_few_rows(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f32, f16, bf16, i8, f8E4M3FN, f8E5M2, f8E4M3FNUZ, f8E5M2FNUZ] computed false
    transform.heddle.match_size %op rows at_most 64
    transform.heddle.match_size %op columns at_least 65
    transform.yield %op : !op
  }

  transform.named_sequence @has_few_columns(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_common_type failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_size %mm columns at_most 64
    transform.yield %mm : !op
  }

  transform.named_sequence @reads_unaligned_input_once(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8, f8E4M3FN, f8E5M2] computed false
    transform.heddle.match_size %op columns at_most 64
    transform.heddle.match_size %op lhs_alignment at_most 8
    transform.yield %op : !op
  }

  transform.named_sequence @is_packed_and_scaled(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @has_packed_first_input failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_untiled %mm scaled true
    transform.yield %mm : !op
  }

  transform.named_sequence @suits_tensor_cores(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, tf32, i8, f8E4M3FN, f8E5M2]
    transform.yield %op : !op
  }

  // Neither input is computed or gathered, and no sibling wants its block.
  transform.named_sequence @is_plain(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op computed false paired false convolution false scaled false
    transform.yield %op : !op
  }
}
