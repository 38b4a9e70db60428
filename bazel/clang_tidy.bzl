"""Runs clang-tidy as one cached action for each source file, with that file's compile command."""

def _clang_tidy(target, ctx):
    if target.label.workspace_name or ctx.rule.kind != "cc_library":
        return []
    stamps = []
    headers = [
        library[CcInfo].compilation_context.headers
        for library in [target] + ctx.rule.attr.implementation_deps
    ]
    compiles = [action for action in target.actions if action.mnemonic == "CppCompile"]
    for source in ctx.rule.files.srcs:
        for action in compiles:
            if not source.is_source or source.path not in action.argv:
                continue
            stamp = ctx.actions.declare_file("%s.tidy/%s" % (target.label.name, source.basename))
            command = action.argv[1:action.argv.index("-c")]
            flags = ["--quiet", "--load=" + ctx.file._plugin.path]
            ctx.actions.run_shell(
                command = 'stamp=$1; shift; "$@" >"$stamp" 2>&1 || { cat "$stamp"; exit 1; }',
                arguments = [stamp.path, ctx.file._tidy.path] + flags + [source.path, "--"] + command,
                inputs = depset([ctx.file._config, ctx.file._plugin, ctx.file._tidy], transitive = [action.inputs] + headers),
                outputs = [stamp],
                mnemonic = "ClangTidy",
                progress_message = "Linting " + source.short_path,
            )
            stamps.append(stamp)
    return [OutputGroupInfo(clang_tidy = depset(stamps))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_plugin": attr.label(default = "//bazel:skip_system_headers.so", allow_single_file = True),
        "_tidy": attr.label(default = "@llvm//:bin/clang-tidy", allow_single_file = True),
    },
)
