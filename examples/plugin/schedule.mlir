// The plugin's step chooses how far each step goes along K.
%mm = transform.heddle.match_contraction in %root
%depth = transform.example.even_depth %mm
%tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
%step, %k = transform.heddle.tile_k %tile %depth
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op mma_sync warps [2, 2]
