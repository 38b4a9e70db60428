// Direct loads two steps ahead, for staggered waves.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
%step, %k = transform.heddle.tile_k %tile 64
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op mfma warps [2, 4]
transform.heddle.copy_with %a, %b direct
transform.heddle.pipeline %k stages 3
transform.heddle.stagger_warps %k
