// What `heddle tune` searches on sm_100a and sm_103a. The first options suit a large problem.
!op = !transform.any_op
!n = !transform.param<i64>

module attributes {transform.with_named_sequence} {
  // The knobs of the products in %all.
  transform.named_sequence @tune_tcgen05(%all: !op {transform.consumed}) {
    %rows, %warps = transform.tune.alternatives<"layout"> -> !n, !n {
      %m = transform.param.constant 128 : i64 -> !n
      %w = transform.param.constant 8 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }, {
      %m = transform.param.constant 128 : i64 -> !n
      %w = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }, {
      %m = transform.param.constant 64 : i64 -> !n
      %w = transform.param.constant 4 : i64 -> !n
      transform.yield %m, %w : !n, !n
    }
    %columns = transform.tune.knob<"columns"> options = [256, 192, 128, 64, 32, 16] -> !n
    %op, %inputs, %k, %grid = transform.include @tile_by_knobs failures(propagate)
      (%all, %rows, %columns) : (!op, !n, !n) -> (!op, !op, !op, !op)
    transform.heddle.map_to_mma %op tcgen05 warps [%warps, 1]
    transform.heddle.copy_with %inputs tma
    transform.heddle.specialize_warps %k
    %stages = transform.tune.knob<"stages"> options = [4, 3, 5, 6, 8, 12] -> !n
    transform.heddle.pipeline %k stages %stages
    transform.tune.alternatives<"store_directly"> {
      transform.heddle.stage_result %grid tma
    }, {
      transform.yield
    }
    %group = transform.tune.knob<"group"> options = [8, 4, 16] -> !n
    transform.heddle.persist %grid group %group
    transform.heddle.overlap_launches %grid
    // What blocks share: each instruction, nothing, the first input, or the last wave's work.
    transform.tune.alternatives<"share"> {
      transform.heddle.cluster %grid [2, 1]
    }, {
      transform.yield
    }, {
      transform.heddle.cluster %grid [1, 2]
    }, {
      transform.heddle.stream_k %grid
    }
    transform.yield
  }

  // The knobs of the chains in %root that one loop can take, and that have more rows than decoding has.
  transform.named_sequence @tune_tcgen05_chains(%root: !op {transform.readonly}) {
    transform.include @prepare_online_chains failures(propagate) (%root) : (!op) -> ()
    %firsts = transform.collect_matching @starts_tall_chain in %root : (!op) -> !op
    transform.foreach %firsts : !op {
    ^bb0(%first: !op):
      %rows = transform.param.constant 128 : i64 -> !n
      %keys = transform.tune.knob<"keys"> options = [128, 64] -> !n
      %stages = transform.tune.knob<"key_stages"> options = [2, 3, 4] -> !n
      %ops, %inputs, %loop, %grid = transform.include @tile_chains_online failures(propagate)
        (%first, %rows, %keys) : (!op, !n, !n) -> (!op, !op, !op, !op)
      transform.heddle.map_to_mma %ops tcgen05 warps [8, 1]
      transform.heddle.copy_with %inputs tma
      transform.heddle.pipeline %loop stages %stages
      transform.heddle.specialize_warps %loop
      transform.tune.alternatives<"multiply_in_turn"> {
        transform.heddle.overlap_products %loop
      }, {
        transform.yield
      }
      transform.tune.alternatives<"persist"> {
        transform.yield
      }, {
        transform.heddle.persist %grid group 8
      }
    }
    transform.include @mma_sync_for_online_chains failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
