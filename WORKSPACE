"""Heddle builds against packaged toolchains and downloads nothing; `./dev` installs them."""

workspace(name = "heddle")

local_repository(
    name = "rules_cc",
    path = "/usr/share/bazel/rules/cc",
)

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)

local_repository(
    name = "rules_python",
    path = "third_party/rules_python",
)

load("//third_party/cuda:repository.bzl", "cuda_repository")
load("//third_party/hip:repository.bzl", "hip_repository")
load("//third_party/llvm:repository.bzl", "llvm_repository")
load("//third_party/nanobind:repository.bzl", "nanobind_repository")

llvm_repository(name = "llvm")

cuda_repository(name = "cuda")

hip_repository(name = "hip")

nanobind_repository(name = "nanobind")
