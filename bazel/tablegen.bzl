"""Runs mlir-tblgen."""

load("@llvm//:paths.bzl", "LLVM_ROOT")

def tablegen(name, src, outs, includes = [], **kwargs):
    """Generates files from one .td file.

    Args:
      name: a library whose textual headers are the generated files.
      src: the .td file.
      outs: for each file to generate, mlir-tblgen's flags.
      includes: the .td files of this workspace that `src` includes.
      **kwargs: passed to the library.
    """
    for out, flags in outs.items():
        native.genrule(
            name = "%s_%s" % (name, out.replace(".", "_")),
            srcs = [src] + includes,
            outs = [out],
            cmd = "$(execpath @llvm//:bin/mlir-tblgen) %s -I . -I %s/include $(execpath %s) -o $@" %
                  (flags, LLVM_ROOT, src),
            tools = ["@llvm//:bin/mlir-tblgen"],
        )
    native.cc_library(name = name, textual_hdrs = outs.keys(), **kwargs)
