# Keeps, of what `mlir-tblgen -gen-op-doc` writes, the parts that a schedule's author needs.
1c\
<!-- Generated from transforms/*.td by `./dev docs`. Edit those instead. -->\
# Op reference\
\
[Schedules](schedules.md) gives the order of the steps. In the examples, `!op` is\
`!transform.any_op`. Each `SIZE` is an integer, or a `!transform.param` whose type is\
then listed after those of the handles.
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
  s/functional-type([^)]*)/(TYPES) -> (TYPES)/
  s/type([^)]*)/TYPES/
  s/ *attr-dict//
  s/[`^]//g
  s/$/```/
  s/  */ /g
}
