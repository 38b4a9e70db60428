// K goes in steps, whose operands the block first copies to shared memory.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
%step, %k = transform.heddle.tile_k %tile 32
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
