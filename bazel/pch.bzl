"""Precompiles toolchain headers with the toolchain's own compile command."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@llvm//:paths.bzl", "LLVM_ROOT")

def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    action = dict(feature_configuration = features, action_name = ACTION_NAMES.cpp_compile)
    output = ctx.actions.declare_file(ctx.label.name + ".pch")

    # A file of the workspace would enter the header by its sandbox path, which Bazel then refuses.
    # So the first header stands as the source, and the others are named with -include.
    flags = ["-xc++-header", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
    for header in ctx.attr.headers[1:]:
        flags += ["-include", header]
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = "%s/include/%s" % (LLVM_ROOT, ctx.attr.headers[0]),
        output_file = output.path,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + flags,
        use_pic = True,
    )
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(**action),
        arguments = cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        env = cc_common.get_environment_variables(variables = variables, **action),
        inputs = toolchain.all_files,
        outputs = [output],
        mnemonic = "PrecompileHeaders",
    )
    return DefaultInfo(files = depset([output]))

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "headers": attr.string_list(doc = "Paths below LLVM's include directory."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
