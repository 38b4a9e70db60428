#!/usr/bin/env bash
# run_lit.sh TEST TOOL...: runs one lit test under Bazel, with the tools on PATH.
set -euo pipefail

test=$1
shift
for tool in "$@"; do
  PATH=$PWD/$(dirname "$tool"):$PATH
done
export PATH=$TEST_SRCDIR/llvm/bin:$PATH
exec lit --verbose --show-unsupported --xunit-xml-output="$XML_OUTPUT_FILE" "$PWD/$test"
