// Two blocks, one above the other, fetch their common operand once.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
%step, %k = transform.heddle.tile_k %tile 64
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op wgmma warps [8, 1]
transform.heddle.copy_with %a, %b tma
transform.heddle.pipeline %k stages 4
transform.heddle.specialize_warps %k
transform.heddle.stage_result %grid tma
transform.heddle.persist %grid group 8
transform.heddle.cluster %grid [2, 1]
