#!/usr/bin/env bash
# resize.sh M N K < examples/matmul.mlir: prints the example with other sizes.
sed "s/<256x320x/<MxKx/g; s/<320x512x/<KxNx/g; s/<256x512x/<MxNx/g
     s/<Mx/<$1x/g; s/<Kx/<$3x/g; s/xNx/x$2x/g; s/xKx/x$3x/g"
