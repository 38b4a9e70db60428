// For CDNA's matrix cores.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // Schedules the chains in %root that one loop can take, such as attention.
  transform.named_sequence @mfma_for_online_chains(%root: !op {transform.readonly}) {
    %c32 = transform.param.constant 32 : i64 -> !n
    %c64 = transform.param.constant 64 : i64 -> !n
    %c128 = transform.param.constant 128 : i64 -> !n
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()
    %decoding = transform.include @tile_decoding failures(propagate) (%root, %c32) : (!op, !n) -> !op
    transform.heddle.map_to_mma %decoding mfma warps [1, 2]
    %narrow = transform.collect_matching @starts_narrow_chain in %root : (!op) -> !op
    %narrow_parts:4 = transform.foreach %narrow : !op -> !op, !op, !op, !op {
    ^bb0(%first: !op):
      %second = transform.heddle.match_chain %first online
      %columns = transform.heddle.measure %second columns multiple_of 32
      %each:4 = transform.include @tile_online failures(propagate)
        (%first, %second, %c128, %columns, %c64) : (!op, !op, !n, !n, !n) -> (!op, !op, !op, !op)
      transform.yield %each#0, %each#1, %each#2, %each#3 : !op, !op, !op, !op
    }
    // Half as many instructions leave more slots to the softmax, and only two lanes share a row.
    transform.heddle.map_to_mma %narrow_parts#0 mfma32 warps [4, 1]
    %wide = transform.collect_matching @starts_online_chain in %root : (!op) -> !op
    %wide_parts:4 = transform.include @tile_chains_online failures(propagate)
      (%wide, %c64, %c32) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %wide_parts#0 mfma warps [4, 1]
    %loops = transform.merge_handles %narrow_parts#2, %wide_parts#2 : !op
    transform.heddle.pipeline %loops stages 2
    transform.yield
  }

  // Schedules the products in %root that have a packed input.
  transform.named_sequence @mfma_for_packed(%root: !op {transform.readonly}) {
    transform.include @prepare_quantized failures(propagate) (%root) : (!op) -> ()
    %thin:4 = transform.include @tile_thin_packed failures(propagate) (%root) : (!op) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %thin#0 mfma warps [4, 1]
    %rest = transform.collect_matching @has_packed_first_input in %root : (!op) -> !op
    %depth = transform.param.constant 128 : i64 -> !n
    %wide:4 = transform.include @tile_wide_packed failures(propagate) (%rest, %depth) : (!op, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %wide#0 mfma warps [4, 2]
    %loops = transform.merge_handles %thin#2, %wide#2 : !op
    transform.heddle.pipeline %loops stages 2
    transform.yield
  }

  // Schedules %mm in tiles of %rows by %columns, for %down by %across waves, and returns its promoted inputs. A step of
  // 128 bytes along K spans the banks, and a narrow tile needs more to keep memory busy.
  transform.named_sequence @mfma(%mm: !op {transform.consumed},
      %rows: !n {transform.readonly}, %columns: !n {transform.readonly},
      %down: !n {transform.readonly}, %across: !n {transform.readonly}, %bytes: !n {transform.readonly}) -> !op {
    %tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
    %step, %k = transform.heddle.tile_k %tile %bytes bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.map_to_mma %op mfma warps [%down, %across]
    transform.heddle.pipeline %k stages 2
    %inputs = transform.merge_handles %a, %b : !op
    transform.yield %inputs : !op
  }

  // Schedules each of %all in persistent tiles of 256x256. Returns the promoted inputs, and the grids.
  transform.named_sequence @mfma_for_large(%all: !op {transform.consumed}) -> (!op, !op) {
    %side = transform.param.constant 256 : i64 -> !n
    %down = transform.param.constant 2 : i64 -> !n
    %across = transform.param.constant 4 : i64 -> !n
    %bytes = transform.param.constant 128 : i64 -> !n
    %made:2 = transform.foreach %all : !op -> !op, !op {
    ^bb0(%mm: !op):
      %inputs = transform.include @mfma failures(propagate)
        (%mm, %side, %side, %down, %across, %bytes) : (!op, !n, !n, !n, !n, !n) -> !op
      %grid = transform.get_parent_op %inputs {op_name = "scf.forall", deduplicate} : (!op) -> !op
      %k = transform.get_parent_op %inputs {op_name = "scf.for", deduplicate} : (!op) -> !op
      transform.heddle.stagger_warps %k
      transform.heddle.persist %grid group 4
      transform.yield %inputs, %grid : !op, !op
    }
    transform.yield %made#0, %made#1 : !op, !op
  }

  // To split K, an input of odd rows would be padded in a copy, which triples the traffic of one that is read once.
  transform.named_sequence @mfma_for_unaligned_streams(%root: !op {transform.readonly}) {
    %all = transform.collect_matching @is_mfma_stream in %root : (!op) -> !op
    %side = transform.param.constant 32 : i64 -> !n
    %waves = transform.param.constant 2 : i64 -> !n
    %bytes = transform.param.constant 256 : i64 -> !n
    transform.foreach %all : !op {
    ^bb0(%mm: !op):
      transform.include @mfma failures(propagate)
        (%mm, %side, %side, %waves, %waves, %bytes) : (!op, !n, !n, !n, !n, !n) -> !op
    }
    transform.yield
  }

  transform.named_sequence private @is_mfma_stream(%op: !op {transform.readonly}) -> !op {
    %mm = transform.include @reads_unaligned_input_once failures(propagate) (%op) : (!op) -> !op
    transform.heddle.match_untiled %mm inputs [f16, bf16, i8]
    transform.heddle.match_size %mm rows at_least 1024
    transform.yield %mm : !op
  }

  // Schedules the siblings in %root. They share a block only if one handle holds both.
  transform.named_sequence @mfma_for_pairs(%root: !op {transform.readonly}) {
    %pairs = transform.collect_matching @is_mfma_pair in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %pairs [128, 128]
    %step, %k = transform.heddle.tile_k %tile 128 bytes
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1]
    transform.heddle.map_to_mma %op mfma warps [4, 2]
    transform.heddle.pipeline %k stages 1
    transform.yield
  }

  transform.named_sequence private @is_mfma_pair(%op: !op {transform.readonly}) -> !op {
    transform.heddle.match_untiled %op inputs [f16, bf16, i8] paired true
    transform.yield %op : !op
  }

  // Schedules the products in %root whose scales gfx950 applies in its instruction.
  transform.named_sequence @mfma_for_microscaled(%root: !op {transform.readonly}) {
    %c128 = transform.param.constant 128 : i64 -> !n
    %micro:4 = transform.include @tile_microscaled failures(propagate) (%root, %c128, %c128) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %micro#0 mfma warps [2, 2]
    transform.heddle.copy_with %micro#1 direct
    transform.heddle.pipeline %micro#2 stages 2
    transform.yield
  }
}
