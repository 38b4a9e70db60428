"""What `heddle_kernel` needs in another workspace.

That workspace keeps its own C++ toolchain and flags. Heddle needs its own, so the compiler is not
a target of that build: it is an installed program, or one that `./dev build` makes from the
fetched sources.
"""

load("//third_party/cuda:repository.bzl", "cuda_repository")
load("//third_party/hip:repository.bzl", "hip_repository")

def _link_installed(ctx, program):
    path = ctx.path(program) if program.startswith("/") else ctx.which(program)
    if not path or not path.exists:
        fail("there is no Heddle at '%s'; give an absolute path, or a program on PATH" % program)
    ctx.watch(path)
    ctx.symlink(path, "heddle")

def _run(ctx, *command):
    result = ctx.execute(command, timeout = 4 * 3600, quiet = False)
    if result.return_code:
        fail("cannot build Heddle: `%s` failed. HEDDLE_COMPILER names an installed one instead\n%s" %
             (" ".join([str(word) for word in command]), result.stderr[-2000:]))

def _build(ctx):
    # In a copy, so that a checkout of the user's keeps its own build.
    ctx.report_progress("Building Heddle, which takes about 15 minutes of two cores the first time")
    entries = [
        entry
        for entry in ctx.path(Label("//:WORKSPACE")).dirname.readdir(watch = "yes")
        if entry.basename != ".git" and not entry.basename.startswith("bazel-")
    ]
    for entry in entries:
        (ctx.watch_tree if entry.is_dir else ctx.watch)(entry)
    _run(ctx, "mkdir", "sources")
    _run(ctx, "cp", "-R", "-t", "sources", *entries)
    _run(ctx, "sources/dev", "build", "//tools:heddle")
    _run(ctx, "cp", "sources/bazel-bin/tools/heddle", "heddle")

    # This also stops that build's server. Its results stay in `./dev`'s cache.
    _run(ctx, "sources/dev", "bazel", "clean", "--expunge")
    ctx.delete("sources")

def _compiler_repository(ctx):
    program = ctx.getenv("HEDDLE_COMPILER") or ctx.attr.compiler
    if program:
        _link_installed(ctx, program)
    else:
        _build(ctx)
    ctx.file("BUILD.bazel", 'exports_files(["heddle"])\n')

_compiler = repository_rule(
    implementation = _compiler_repository,
    attrs = {"compiler": attr.string()},
    environ = ["HEDDLE_LLVM_ROOT"],
)

# buildifier: disable=unnamed-macro
def heddle_repositories(compiler = ""):
    """Defines @heddle_compiler, @heddle_cuda and @heddle_hip.

    Args:
      compiler: an installed `heddle` to use instead of building one, as an absolute path or a
        program on PATH. The variable HEDDLE_COMPILER overrides it.
    """
    _compiler(name = "heddle_compiler", compiler = compiler)
    cuda_repository(name = "heddle_cuda")
    hip_repository(name = "heddle_hip")
