#!/usr/bin/env bash
# Installs what `./dev` needs, where it is missing. Sourced by `./dev`.

readonly CACHE=${HEDDLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/heddle}
readonly LLVM_ROOT=${HEDDLE_LLVM_ROOT:-/usr/lib/llvm-22}

die() {
  echo "dev: error: $*" >&2
  exit 1
}

# need_packages NAME...: installs those of the Debian packages that are missing.
need_packages() {
  command -v dpkg-query >/dev/null || return 0 # Elsewhere, they are the user's to install.
  local missing=() sudo=() package
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install ${missing[*]}"
}

# need_llvm_packages NAME...: the same, unless the user brings an LLVM of their own.
need_llvm_packages() {
  [[ -n ${HEDDLE_LLVM_ROOT:-} ]] || need_packages "$@"
}

# need_conda_tool NAME VERSION: installs it from conda-forge into $CACHE/NAME-VERSION.
need_conda_tool() {
  local prefix=$CACHE/$1-$2
  [[ -e $prefix/.complete ]] && return
  echo "dev: installing $1 $2" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1=$2" >&2 &&
    touch "$prefix/.complete"
}

# need_release REPOSITORY TAG NAME: downloads a program from its GitHub release into $CACHE/bin.
need_release() {
  local program=$CACHE/bin/$3
  [[ -x $program ]] && return
  need_packages curl ca-certificates
  mkdir -p "$CACHE/bin"
  curl --fail --silent --show-error --location --output "$program.part" \
    "https://github.com/$1/releases/download/$2/$3-linux-$(uname -m | sed 's/x86_64/amd64/;s/aarch64/arm64/')" ||
    die "could not download $3; put it or micromamba on PATH"
  chmod +x "$program.part"
  mv "$program.part" "$program"
}

# Sets BAZEL: from PATH if that has the right major version, else micromamba's, else bazelisk.
# shellcheck disable=SC2034 # ./dev reads it.
need_bazel() {
  local version
  version=$(<"$ROOT/.bazelversion")
  if [[ $(bazel --version 2>/dev/null) == "bazel ${version%%.*}."* ]]; then
    BAZEL=$(command -v bazel)
  elif command -v micromamba >/dev/null && need_conda_tool bazel "$version"; then
    BAZEL=$CACHE/bazel-$version/bin/bazel
    export JAVA_HOME=$CACHE/bazel-$version/lib/jvm
  elif ! BAZEL=$(command -v bazelisk); then
    need_release bazelbuild/bazelisk v1.26.0 bazelisk
    BAZEL=$CACHE/bin/bazelisk
  fi
}

# Sets HEDDLE_NANOBIND to a folder with nanobind's headers, and its backend for each Python.
need_nanobind() {
  local folder=$CACHE/nanobind-3.1.0 python
  local pip=("$folder/bin/python" -Im pip install --quiet --no-deps --only-binary :all: --target)
  if [[ ! -e $folder/.complete ]]; then
    /usr/bin/python3 -Im venv --clear "$folder"
    "${pip[@]}" "$folder/headers" nanobind==3.1.0 >&2 || return 0 # Only //python needs it.
    for python in 3.{10..15}; do
      "${pip[@]}" "$folder/backends/$python" --python-version "$python" nanobind-backend==1.0.0 >&2 || return 0
    done
    touch "$folder/.complete"
  fi
  export HEDDLE_NANOBIND=$folder
}

need_build_tools() {
  need_llvm_packages clang-22 clang-tidy-22 libclang-22-dev lld-22 liblld-22-dev libmlir-22-dev \
    llvm-22-dev llvm-22-tools mlir-22-tools
  need_packages bazel-rules-cc bazel-skylib g++ libamdhip64-dev libboost-context-dev libdlpack-dev \
    libgmock-dev libgtest-dev nlohmann-json3-dev python3 python3-dev python3-numpy python3-venv
  need_nanobind
  need_bazel
}

# Sets NVDISASM, where there is a CUDA toolkit. Not every one comes with that disassembler.
need_nvdisasm() {
  local toolkit=${CUDA_HOME:-/usr/local/cuda}/bin version=13.0
  [[ -z ${NVDISASM:-} && -x $toolkit/ptxas ]] || return 0
  if [[ -x $toolkit/nvdisasm ]]; then
    export NVDISASM=$toolkit/nvdisasm
  elif command -v micromamba >/dev/null && need_conda_tool cuda-nvdisasm "$version"; then
    export NVDISASM=$CACHE/cuda-nvdisasm-$version/bin/nvdisasm
  fi
}

# PyTorch, models for it, and Triton, whose kernels check the simulator. Where pip cannot get them,
# their tests are skipped.
need_python_packages() {
  local wanted=(torch==2.16.0 torch-mlir==20261001 transformers==5.27.1 triton==3.9.0)
  local folder=$CACHE/python
  if [[ $(cat "$folder/.complete" 2>/dev/null) != "${wanted[*]}" ]]; then
    echo "dev: installing ${wanted[*]}" >&2
    need_packages python3-venv
    /usr/bin/python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --no-cache-dir "${wanted[@]}" >&2 || return 0
    echo "${wanted[*]}" >"$folder/.complete"
  fi
  export HEDDLE_TEST_PYTHON=$folder/bin/python
}

# A browser, for the pages of `heddle explain`, a disassembler, and Python's packages.
need_test_tools() {
  need_packages chromium fonts-dejavu-core
  need_nvdisasm
  need_python_packages
}

# Puts the formatters and linters on PATH.
need_lint_tools() {
  need_llvm_packages clang-format-22
  need_packages git node-typescript python3-venv shellcheck
  local buildifier=8.5.1 python=$CACHE/ruff-0.16.9-mypy-1.18.2
  if command -v micromamba >/dev/null && need_conda_tool buildifier "$buildifier"; then
    PATH=$CACHE/buildifier-$buildifier/bin:$PATH
  elif ! command -v buildifier >/dev/null; then
    need_release bazelbuild/buildtools "v$buildifier" buildifier
    PATH=$CACHE/bin:$PATH
  fi
  if [[ ! -e $python/.complete ]]; then
    /usr/bin/python3 -m venv --clear "$python"
    "$python/bin/pip" install --quiet ruff==0.16.9 mypy==1.18.2
    touch "$python/.complete"
  fi
  PATH=$LLVM_ROOT/bin:$PATH
  PATH=$python/bin:$PATH
}
