"""C++ targets with Heddle's warnings. `mlir = True` adds MLIR and its precompiled headers."""

_WARNINGS = ["-Wall", "-Werror"]
_PCH = "//bazel:mlir_pch"

def heddle_cc_library(name, mlir = False, copts = [], deps = [], **kwargs):
    native.cc_library(
        name = name,
        additional_compiler_inputs = [_PCH] if mlir else [],
        copts = _WARNINGS + copts + (["-include-pch", "$(execpath %s)" % _PCH] if mlir else []),
        deps = deps + (["@llvm//:mlir"] if mlir else []),
        **kwargs
    )

def heddle_cc_binary(name, visibility = None, linkopts = [], linkshared = False, **kwargs):
    # Only a library can take the precompiled header as an input.
    heddle_cc_library(name = name + "_main", alwayslink = True, **kwargs)
    native.cc_binary(
        name = name,
        deps = [name + "_main"],
        linkopts = linkopts,
        linkshared = linkshared,
        testonly = kwargs.get("testonly", False),
        visibility = visibility,
    )

def heddle_cc_test(name, deps = [], data = [], size = "small", **kwargs):
    heddle_cc_library(
        name = name + "_cases",
        alwayslink = True,
        testonly = True,
        deps = deps + ["//third_party/system:gtest"],
        **kwargs
    )
    native.cc_test(name = name, deps = [name + "_cases"], data = data, size = size)
