// Bare steps, with and without their types.
%stages = transform.tune.knob<"stages"> options = [2, 3] -> !transform.any_param
%mm = transform.heddle.match_contraction in %root
%parts, %rows, %columns, %cluster = transform.heddle.pick_tile %mm from [[64, 64, 1]] multiprocessors 132 balance 64
%tile, %grid = transform.heddle.tile_to_blocks %mm [%rows, %columns]
%step, %k = transform.heddle.tile_k %tile 64 : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
%promoted:3 = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %promoted#0 wgmma warps [4, 1]
transform.heddle.copy_with %promoted#1, %promoted#2 tma
transform.heddle.pipeline %k stages %stages
