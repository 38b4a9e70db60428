#!/usr/bin/env bash
# Builds each package, installs it outside the checkout, and uses it there. Then the same for
# `pip install` from a local git URL. `./dev test-install` runs this.
set -euo pipefail

ROOT=$(realpath "$(dirname "$0")/../..")
WORK=$(mktemp -d)
readonly ROOT WORK
trap 'rm -rf "$WORK"' EXIT
cd "$WORK"
unset PYTHONPATH LD_LIBRARY_PATH
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1

fail() {
  echo "error: $*" >&2
  exit 1
}

# use PREFIX PYTHON: tries the programs, the manual and the Python package.
use() {
  local share=$1/share/heddle program target targets
  local -x HEDDLE_CACHE=$1/cache
  for program in heddle heddle-run heddle-lsp; do
    [[ $("$1/bin/$program" --version) == *"$(<"$ROOT/VERSION")"* ]] || fail "$program's version"
  done
  "$1/bin/heddle-opt" "$share/examples/matmul.mlir" -o /dev/null
  targets=$("$1/bin/heddle" targets | grep -oE '^(sm_|gfx)\w+')
  for target in $targets; do
    "$1/bin/heddle" compile "$share/examples/matmul.mlir" --target "$target" -o bundle
    "$1/bin/heddle" check "$share/examples/matmul.mlir" --target "$target" | tail -n 1
  done
  "$1/bin/heddle" explain "$share/examples/matmul.mlir" --target sm_90a -o page.html
  [[ -s $share/docs/python.md && -s $share/schedules/defaults/sm_90a.mlir ]] || fail "no manual"
  "$2" "$ROOT/tests/install/Inputs/use_python.py" "$1"
}

# check_carried PREFIX LICENCES: the programs load nothing from outside but what any Linux has.
check_carried() {
  local outside
  outside=$(ldd "$1"/bin/heddle* | grep ' => ' | grep -vF "=> $1/" |
    grep -vE '^\s*lib(c|m|z|gcc_s|stdc\+\+)\.so' || true)
  [[ -z $outside ]] || fail "these libraries are not carried: $outside"
  grep -q '^libLLVM' "$2/third-party.txt" || fail "LLVM's licence is missing"
}

# use_with_pip REQUIREMENT: in a new environment, which sees Debian's NumPy.
use_with_pip() {
  /usr/bin/python3 -m venv --clear --system-site-packages venv
  venv/bin/pip install --quiet --no-compile --ignore-installed --no-deps "$1"
  local site=("$WORK"/venv/lib/python*/site-packages)
  local info=("${site[0]}"/heddle-*.dist-info)
  check_carried "${site[0]}/heddle" "${info[0]}/licenses"
  use "$WORK/venv" venv/bin/python
}

"$ROOT/dev" package --compression 1 --output "$WORK/dist"

echo "== The .deb, unpacked beside the system rather than over it"
apt-get install --simulate --quiet=2 ./dist/*.deb
dpkg-deb --extract dist/*.deb deb
outside=$(ldd deb/usr/bin/* | grep ' => ' | grep -vE '=> (/usr)?/lib' || true)
[[ -z $outside ]] || fail "the .deb needs libraries that are not the system's: $outside"
PYTHONPATH=$WORK/deb/usr/lib/python3/dist-packages use "$WORK/deb/usr" /usr/bin/python3

echo "== The tarball"
mkdir "a folder"
tar -xf dist/*.tar.gz -C "a folder" --strip-components=1
check_carried "$WORK/a folder" "a folder/share/doc/heddle"
PYTHONPATH="$WORK/a folder/lib/python" use "$WORK/a folder" /usr/bin/python3

echo "== The wheel, and with it the real JAX"
use_with_pip dist/*.whl
venv/bin/pip install --quiet --no-compile --only-binary :all: jax==0.10.2
HEDDLE_CACHE=$WORK/cache venv/bin/python "$ROOT/tests/python/Inputs/frameworks.py" Jax
"$ROOT/dev" build //tests/python:libstand_in.so
(cd "$ROOT/bazel-bin" && PATH=$WORK/venv/bin:$PATH python "$ROOT/tests/python/Inputs/jax_gpu.py")

if [[ -n ${HEDDLE_TEST_PYTHON:-} ]]; then
  echo "== The wheel's torch extra, which the tests' own packages satisfy, and the README's model"
  packages=$("$HEDDLE_TEST_PYTHON" -c 'import site; print(site.getsitepackages()[0])')
  PYTHONPATH=$packages venv/bin/pip install --quiet --no-index "$(echo dist/*.whl)[torch]"
  # shellcheck disable=SC2016  # The backticks are Markdown's.
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$ROOT/README.md" >model.py
  echo 'torch.testing.assert_close(fast(x := y / 2), model(x), atol=0.02, rtol=0)' >>model.py
  PYTHONPATH=$packages HEDDLE_CACHE=$WORK/cache venv/bin/python model.py
else
  echo "== Skipped: the README's model, as there is no PyTorch"
fi

echo "== pip install from git"
"$ROOT/tests/install/Inputs/snapshot.sh" "$WORK/source"
use_with_pip "git+file://$WORK/source"

echo "All four install and work."
