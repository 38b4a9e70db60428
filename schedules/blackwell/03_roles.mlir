// One thread copies and another multiplies. The eight warps have only the epilogue.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
%step, %k = transform.heddle.tile_k %tile 64
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op tcgen05 warps [8, 1]
transform.heddle.copy_with %a, %b tma
transform.heddle.pipeline %k stages 4
transform.heddle.specialize_warps %k
transform.heddle.stage_result %grid tma
