"""Rules that compile a payload and a schedule into a C library, and check it.

    heddle_kernel(name = "matmul", src = "matmul.mlir", target = "sm_90a")
    heddle_test(name = "matmul_test", kernel = ":matmul")

docs/c.md describes them. In another workspace, call `heddle_repositories` first.
"""

_IN_HEDDLE = Label("//:BUILD.bazel").workspace_name == ""
_COMPILER = Label("//tools:heddle" if _IN_HEDDLE else "@heddle_compiler//:heddle")
_CUDA = "@cuda//:" if _IN_HEDDLE else "@heddle_cuda//:"
_HIP = "@hip//:" if _IN_HEDDLE else "@heddle_hip//:"

# The compiler is in the target configuration, or Bazel would build all of it a second time. That
# serves a cross build too: in another workspace it is a finished program, not a cc_binary.
_COMPILER_ATTR = attr.label(default = _COMPILER, executable = True, cfg = "target", allow_files = True)

_RequestInfo = provider(
    "What a bundle was compiled from.",
    fields = {"arguments": "The files and strings after `heddle COMMAND`."},
)

def _files_among(arguments):
    return [argument for argument in arguments if type(argument) == "File"]

def _bundle(ctx):
    request = [ctx.file.src, "--target=" + ctx.attr.target]
    if ctx.file.schedule:
        request += ["--schedule", ctx.file.schedule]
    for library in ctx.files.libraries:
        request += ["--library", library]
    request += ["--set=%s=%s" % knob for knob in ctx.attr.knobs.items()]
    if ctx.attr.function:
        request.append("--function=" + ctx.attr.function)

    bundle = ctx.actions.declare_directory(ctx.label.name)
    stem = ctx.outputs.header.basename.removesuffix(".h")
    ctx.actions.run_shell(
        command = 'b=$1 n=$2 to=$3; shift 3; "$@" --quiet --name="$n" -o "$b" && cp "$b/$n.h" "$b/$n.c" "$to"',
        arguments = [ctx.actions.args().add_all(
            [bundle.path, stem, ctx.outputs.header.dirname, ctx.executable._compiler, "compile"] + request,
        )],
        # Only the ptxas that Bazel knows of, or none.
        env = {"CUDA_HOME": ctx.attr._ptxas.label.workspace_root, "PATH": "/usr/bin:/bin"},
        inputs = _files_among(request) + ctx.files._ptxas,
        tools = [ctx.executable._compiler],
        outputs = [bundle, ctx.outputs.header, ctx.outputs.source],
        mnemonic = "HeddleCompile",
        progress_message = "Compiling %s for %s" % (ctx.file.src.short_path, ctx.attr.target),
    )
    return [
        DefaultInfo(files = depset([bundle]), runfiles = ctx.runfiles([bundle])),
        _RequestInfo(arguments = request),
    ]

_heddle_bundle = rule(
    implementation = _bundle,
    attrs = {
        "src": attr.label(allow_single_file = True, mandatory = True),
        "target": attr.string(mandatory = True),
        "schedule": attr.label(allow_single_file = True),
        "libraries": attr.label_list(allow_files = True),
        "knobs": attr.string_dict(),
        "function": attr.string(),
        "header": attr.output(),
        "source": attr.output(),
        "_compiler": _COMPILER_ATTR,
        "_ptxas": attr.label(default = _CUDA + "ptxas"),
    },
)

def heddle_kernel(name, src, target, schedule = None, libraries = [], knobs = {}, function = "", driver = None, **kwargs):
    """A cc_library with the header `NAME.h`, whose functions start with `NAME_`.

    `NAME.bundle` is the whole bundle, for `heddle-run`.

    Args:
      name: the library's name.
      src: the payload.
      target: the GPU to compile for, such as "sm_90a".
      schedule: the script, instead of the payload's own or the target's default.
      libraries: files of sequences that the schedule may include.
      knobs: the value of each knob to fix, by its name.
      function: the function to take, if the payload has several.
      driver: a cc_library of the CUDA driver or HIP, instead of the installed one.
      **kwargs: for the cc_library.
    """
    _heddle_bundle(
        name = name + ".bundle",
        src = src,
        target = target,
        schedule = schedule,
        libraries = libraries,
        knobs = {knob: str(value) for knob, value in knobs.items()},
        function = function,
        header = name + ".h",
        source = name + ".c",
        **{key: kwargs[key] for key in ["tags", "target_compatible_with", "testonly", "visibility"] if key in kwargs}
    )
    native.cc_library(
        name = name,
        srcs = [name + ".c"],
        hdrs = [name + ".h"],
        deps = [driver or (_HIP if target.startswith("gfx") else _CUDA) + "driver"],
        **kwargs
    )

def _check(ctx):
    request = ctx.attr.bundle[_RequestInfo].arguments
    words = [
        "./" + word.short_path if type(word) == "File" else word
        for word in [ctx.executable._compiler, "check"] + request
    ]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    command = " ".join(["'%s'" % word.replace("'", "'\\''") for word in words])
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % command, is_executable = True)
    runfiles = ctx.runfiles(_files_among(request) + [ctx.executable._compiler])
    return [DefaultInfo(executable = script, runfiles = runfiles)]

_check_test = rule(
    implementation = _check,
    attrs = {"bundle": attr.label(providers = [_RequestInfo]), "_compiler": _COMPILER_ATTR},
    test = True,
)

def heddle_test(name, kernel, **kwargs):
    """Runs `heddle check` on what a `heddle_kernel` compiles. It needs no GPU.

    Args:
      name: the test's name.
      kernel: the `heddle_kernel`.
      **kwargs: for the test. `args` go to `heddle check`, such as `--shape`.
    """
    _check_test(name = name, bundle = "%s.bundle" % native.package_relative_label(kernel), **kwargs)
