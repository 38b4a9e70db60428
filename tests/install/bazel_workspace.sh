#!/usr/bin/env bash
# examples/bazel, outside the checkout, takes Heddle from a local git URL: first building it, then
# using an installed one. After `./dev build`, the compiler comes from the cache.
set -euo pipefail

ROOT=$(readlink -f "$(dirname "$0")/../..")
readonly ROOT
# shellcheck source=bazel/setup.sh
source "$ROOT/bazel/setup.sh"
need_build_tools
need_packages git

scratch=$(mktemp -d)
trap 'workspace clean --expunge &>/dev/null || true; rm -rf "$scratch"' EXIT

# workspace COMMAND ARGUMENT...: Bazel with its usual compiler and flags, but for downloads.
workspace() {
  (cd "$scratch/workspace" && "$BAZEL" --output_base="$scratch/output" "$1" --noenable_bzlmod \
    --override_repository=rules_cc=/usr/share/bazel/rules/cc \
    --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib \
    --override_repository=rules_python="$ROOT/third_party/rules_python" "${@:2}")
}

"$ROOT/tests/install/Inputs/snapshot.sh" "$scratch/heddle"
cp -RL "$ROOT/examples/bazel" "$scratch/workspace"
sed -i "s|/path/to/heddle|$scratch/heddle|" "$scratch/workspace/WORKSPACE"
cat >>"$scratch/workspace/BUILD.bazel" <<'END'
heddle_kernel(name = "amd", src = "matmul.mlir", target = "gfx942")
cc_binary(name = "load", srcs = ["load.c"], deps = [":amd"])
END
cat >"$scratch/workspace/load.c" <<'END'
#include "amd.h"
#include <stdio.h>
int main(void) {
  amd_module *module;
  return amd_load(&module) && puts(amd_error()) < 0;
}
END
bin=$scratch/workspace/bazel-bin
export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1

unset HEDDLE_COMPILER
workspace test //:matmul_test //:matmul.bundle //:load
grep -q wgmma "$bin/matmul.bundle/matmul.ptx"
"$bin/load" | grep 'hipGetDevice.* failed'
if [[ -e ${CUDA_HOME:-/usr/local/cuda}/include/cuda.h ]]; then
  workspace build //:main
  readelf --dynamic "$bin/main" | grep -F libcuda.so.1
fi

# An installed compiler is used instead, and one that is not there is named.
cat >"$scratch/installed" <<END
#!/bin/sh
echo "the installed compiler: \$1" >&2
exec $scratch/compiler "\$@"
END
chmod +x "$scratch/installed"
cp "$scratch/output/external/heddle_compiler/heddle" "$scratch/compiler"
# The sandbox has a /tmp of its own.
HEDDLE_COMPILER=$scratch/installed workspace build --spawn_strategy=local //:amd 2>&1 |
  grep 'the installed compiler: compile'
(HEDDLE_COMPILER=$scratch/absent workspace build //:amd 2>&1 || true) | grep 'there is no Heddle at'
echo "another Bazel workspace takes Heddle: passed"
