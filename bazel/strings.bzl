"""Builds text files into a program."""

load("@bazel_skylib//lib:shell.bzl", "shell")

def _print(text):
    return "printf %s " + shell.quote(text).replace("$", "$$")

def cc_strings(name, out, strings, form = '{"NAME", TEXT},'):
    """Writes a file for C++ to include, with a raw string literal for each entry of `strings`.

    Args:
      name: the rule's name.
      out: the file to write.
      strings: for each name, the files whose contents make its text, in order.
      form: the C++ for one entry, with NAME before TEXT. By default, an element of a table.
    """
    before, after = form.split("TEXT")
    commands = []
    for key, files in strings.items():
        commands.append(_print(before.replace("NAME", key) + 'R"heddle('))
        commands += ["cat $(location %s)" % file for file in files]
        commands.append(_print(')heddle"' + after + "\n"))
    native.genrule(
        name = name,
        srcs = [file for files in strings.values() for file in files],
        outs = [out],
        cmd = "{\n%s\n} > $@" % "\n".join(commands),
    )
