// The softmax hides behind the products, and TMA stores the result.
!op = !transform.any_op

%both = transform.heddle.match_contraction in %root
%qk, %pv = transform.split_handle %both : (!op) -> (!op, !op)
%tile, %grid = transform.heddle.tile_to_blocks %pv [128, 64]
%step, %keys = transform.heddle.tile_k %tile 64
%score = transform.heddle.fuse_into %qk, %keys
%s, %q, %k = transform.heddle.promote_operands %score [0, 1]
%o, %v = transform.heddle.promote_operands %step [1]
transform.heddle.map_to_mma %s wgmma warps [8, 1]
transform.heddle.map_to_mma %o wgmma warps [8, 1]
transform.heddle.skip_masked %keys
transform.heddle.copy_with %q, %k, %v tma
transform.heddle.pipeline %keys stages 2
transform.heddle.specialize_warps %keys
transform.heddle.overlap_products %keys
transform.heddle.stage_result %grid tma
