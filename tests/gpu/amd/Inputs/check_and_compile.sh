#!/bin/sh
# The simulator goes by an operand's size. Only LLVM checks an intrinsic's types.
set -e
heddle check --kernel-only "$@"
heddle compile --emit=asm "$@" | grep -q -e v_mfma -e v_wmma
