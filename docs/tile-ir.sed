# Keeps, of what `mlir-tblgen -gen-op-doc` writes, each op's summary and description.
1c\
<!-- Generated from gpu/ir/*.td and gpu/Stages.cpp by `./dev docs`. Edit those instead. -->\
# Tile IR reference\
\
[Architecture](architecture.md) shows these in a whole kernel, and has a glossary.\
\
## Ops
/^\(Traits: \|Interfaces: \|Effects: \|#### \)/,/^### /{/^### /!d}
s/^\(### `[^`]*`\).*/\1/
/^Syntax:$/,/^$/d
/^```$/{N;/\noperation ::= /{:skip;N;/\n```$/!b skip;d};P;D}
s/^ *```mlir$/```/
