"""Makes a Bazel test of each lit file in a package."""

def lit_tests(name = "lit", tools = ["//tools:heddle"], data = [], size = "medium"):
    """Declares a test for each .mlir and .test file in this folder, and a suite of them.

    Files under `Inputs/` are data for all of them.

    Args:
      name: the suite's name.
      tools: binaries that RUN lines call by name.
      data: other files that they read.
      size: Bazel's test size, which sets the time limit.
    """
    files = native.glob(["*.mlir", "*.test"], allow_empty = True)
    data = data + native.glob(["Inputs/**"], allow_empty = True)
    for file in files:
        native.sh_test(
            name = file + ".lit",
            srcs = ["//tests:run_lit.sh"],
            args = ["$(rootpath %s)" % path for path in [file] + tools],
            data = [file, "//tests:lit.cfg.py", "@llvm//:test_tools"] + tools + data,
            size = size,
        )
    native.test_suite(name = name, tests = [file + ".lit" for file in files])
