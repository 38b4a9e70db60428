// Each block computes a tile of the result, straight from global memory.
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
