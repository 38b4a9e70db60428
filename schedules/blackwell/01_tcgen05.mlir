// The sum is in tensor memory. The threads copy each step, and wait for its product.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [128, 256]
%step, %k = transform.heddle.tile_k %tile 64
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op tcgen05 warps [8, 1]
