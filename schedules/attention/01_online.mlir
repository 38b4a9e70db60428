// Both products and the softmax share one loop over the keys.
!op = !transform.any_op

%both = transform.heddle.match_contraction in %root
%qk, %pv = transform.split_handle %both : (!op) -> (!op, !op)
%tile, %grid = transform.heddle.tile_to_blocks %pv [128, 64]
%step, %keys = transform.heddle.tile_k %tile 64
%score = transform.heddle.fuse_into %qk, %keys
