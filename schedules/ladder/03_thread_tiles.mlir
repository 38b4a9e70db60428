// Each thread computes 8x8 elements, and so uses each value that it reads eight times.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [128, 128]
%step, %k = transform.heddle.tile_k %tile 32
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_fma %op [8, 8]
