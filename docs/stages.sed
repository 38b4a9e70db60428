# Turns the table of stages in gpu/Stages.cpp, read as one line, into Markdown.
s/.*kStages\[\] = {\n//
s/\n};.*/\n/
s/ *{"\([^"]*\)",[ \n]*"\([^"]*\)",[^}]*},/| `\1` | \2 |/g
s/^/\n## Passes\n\nIn the order that they run. `heddle compile --emit NAME` stops after one, and\n`heddle-opt --tile-NAME` runs it alone.\n\n| Name | What it does |\n|---|---|\n/
p
