// Both products go through tensor memory, and the probabilities through shared memory.
!op = !transform.any_op

%both = transform.heddle.match_contraction in %root
%qk, %pv = transform.split_handle %both : (!op) -> (!op, !op)
%tile, %grid = transform.heddle.tile_to_blocks %pv [128, 64]
%step, %keys = transform.heddle.tile_k %tile 128
%score = transform.heddle.fuse_into %qk, %keys
%s, %q, %k = transform.heddle.promote_operands %score [0, 1]
%o, %v = transform.heddle.promote_operands %step [1]
transform.heddle.map_to_mma %s tcgen05 warps [8, 1]
transform.heddle.map_to_mma %o tcgen05 warps [8, 1]
transform.heddle.skip_masked %keys
