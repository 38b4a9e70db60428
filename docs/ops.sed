# Keeps, of what `mlir-tblgen -gen-op-doc` writes, the parts that a schedule's author needs.
1c\
<!-- Generated from transforms/*.td by `./dev docs`. Edit those instead. -->\
# Op reference\
\
[Schedules](schedules.md) gives the order of the steps. Each `SIZE` is an integer or a param.\
Any step may end in [its types](schedules.md#the-file).
/^Traits: /,/^### /{/^### /!d}
s/^#\(## `[^`]*`\).*/\1/
/^Syntax:$/,+1d
/^operation ::= /{
  :join
  /\n```$/!{N;b join}
  s/\n\([^`]\)/ \1/g
  s/^operation ::= //
  s/custom<DynamicIndexList>([^)]*)/[SIZE, ...]/
  s/custom<Size>([^)]*)/SIZE/
  s/custom<Name>(\([^)]*\))/\1/g
  s/custom<Limit>([^)]*)/($limit)?/
  s/`bytes` \$in_bytes/bytes/
  s/`whole_rows` \$whole_rows/whole_rows/
  s/ *custom<Types>[^\n]*//
  s/ *attr-dict//
  s/[`^]//g
  s/$/```/
  s/  */ /g
}
