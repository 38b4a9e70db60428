// The choices of a schedule. A step records one on a payload op; the op hands it
// on to its counterpart in tile IR; a pass carries it out, and blames `step` if
// it cannot.

#ifndef HEDDLE_GPU_IR_CHOICES_TD
#define HEDDLE_GPU_IR_CHOICES_TD

include "gpu/ir/Dialect.td"

class Tile_Choice<string name, string key, dag fields = (ins)>
    : Tile_Attr<name # "Choice", key> {
  let parameters = !con(fields, (ins "::mlir::LocationAttr":$step));
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration =
      "static constexpr ::llvm::StringLiteral kName = \"tile." # key # "\";";
}

def Tile_VariantChoice : Tile_Choice<"Variant", "variant",
    (ins "::mlir::AffineMap":$size, "int64_t":$bound)> {
  let summary = "On a copy of a function: it runs instead where `size` is at most `bound`";
  let description = [{
    `size` is a launch value: see Launch.h. The bound only says when the copy is chosen.
    Like the original, it is right at any size.
  }];
  let genVerifyDecl = 1;
}

def Tile_BlockChoice : Tile_Choice<"Block", "block",
    (ins "int64_t":$rows, "int64_t":$columns,
         "int64_t":$rowLoop, "int64_t":$columnLoop)> {
  let summary = "On an scf.forall: each iteration is a block's tile";
  let description = [{
    `rows` and `columns` are the nominal size, which a ragged tile's type does
    not show. `rowLoop` and `columnLoop` say which of the loops step by them, or
    are -1 where none does. Other loops step by 1. Where a kernel reduces along a
    dimension that has no loop, or stores along one, it goes in steps of that size.
  }];
  let genVerifyDecl = 1;
}

def Tile_MmaChoice : Tile_Choice<"Mma", "mma",
    (ins "::mlir::Attribute":$instruction, "int64_t":$rows, "int64_t":$columns,
         DefaultValuedParameter<"int64_t", "0">:$depth)> {
  let summary = "On a contraction: the instruction that computes it";
  let description = [{
    `rows` and `columns` count the warps of a matrix instruction, or the elements
    of a thread's tile for `#tile.fma`. `depth` is the step along K that the choice was
    checked for. It still holds where later steps peel or unroll the loop.
  }];
  let genVerifyDecl = 1;
}

def Tile_RepeatChoice : Tile_Choice<"Repeat", "repeat"> {
  let summary = "On a short reduction: each kernel that needs its result computes it";
}

def Tile_OnlineChoice : Tile_Choice<"Online", "online", (ins "int64_t":$length)> {
  let summary = "On a loop: it computes its own input, and repairs its sums";
  let description = [{
    `length` is that of a step. A contraction that has joined the loop has this choice too, and
    that many columns. With a length of 0, it marks any other op by which a sum's roundings have
    moved, so that the reference allows for that.
  }];
}

def Tile_SkipChoice : Tile_Choice<"Skip", "skip_masked"> {
  let summary = "On an online loop: steps in which every score is -inf are left out";
}

def Tile_SkewChoice : Tile_Choice<"Skew", "skew"> {
  let summary = "On an online loop: its second product lags one step behind its first";
}

def Tile_CopyChoice : Tile_Choice<"Copy", "copy",
    (ins "::mlir::Attribute":$engine, OptionalParameter<"::mlir::StringAttr">:$eviction)> {
  let builders = [AttrBuilder<(ins "::mlir::Attribute":$engine, "::mlir::LocationAttr":$step),
      "return $_get($_ctxt, engine, ::mlir::StringAttr(), step);">];
  let summary = "On a promoted operand: the engine that copies it";
  let genVerifyDecl = 1;
}

def Tile_UnpackChoice : Tile_Choice<"Unpack", "unpack"> {
  let summary = "On a promoted operand: its sources are copied, and it is computed in registers";
}

def Tile_ScaledChoice : Tile_Choice<"Scaled", "scaled",
    (ins "int64_t":$group, DefaultValuedParameter<"bool", "false">:$in_instruction)> {
  let summary = "On a contraction: its further inputs multiply the sum of each step along K";
  let description = [{
    They change only after each `group` positions along K. With `in_instruction`, each input has
    one, in a microscaling format, and the matrix instruction applies them.
  }];
  let genVerifyDecl = 1;
}

def Tile_PipelineChoice : Tile_Choice<"Pipeline", "pipeline",
    (ins "int64_t":$stages, DefaultValuedParameter<"bool", "false">:$or_fewer)> {
  let summary = "On a K loop: how many steps' operands shared memory holds";
  let genVerifyDecl = 1;
}

def Tile_SpecializeChoice : Tile_Choice<"Specialize", "specialize"> {
  let summary = "On a K loop: warps of their own issue the copies";
}

def Tile_StaggerChoice : Tile_Choice<"Stagger", "stagger"> {
  let summary = "On a K loop: half of the warps multiply while the other half use memory";
}

def Tile_StageChoice : Tile_Choice<"Stage", "stage", (ins "::mlir::Attribute":$engine)> {
  let summary = "On a grid: the result leaves through shared memory";
  let genVerifyDecl = 1;
}

def Tile_PersistChoice : Tile_Choice<"Persist", "persist", (ins "int64_t":$group)> {
  let summary = "On a grid: one block for each multiprocessor takes tiles in turn";
  let genVerifyDecl = 1;
}

def Tile_ClusterChoice : Tile_Choice<"Cluster", "cluster",
    (ins "int64_t":$rows, "int64_t":$columns)> {
  let summary = "On a grid: neighbouring blocks share the copies of their operands";
  let genVerifyDecl = 1;
}

def Tile_AlternateChoice : Tile_Choice<"Alternate", "alternate"> {
  let summary = "On a grid: two teams of consumers take a block's tiles in turn";
}

def Tile_FetchChoice : Tile_Choice<"Fetch", "fetch"> {
  let summary = "On a grid: the epilogue's operands are loaded before the K loop";
}

def Tile_OverlapChoice : Tile_Choice<"Overlap", "overlap"> {
  let summary = "On a grid: each of the function's kernels is launched before the last has ended";
}

def Tile_StreamChoice : Tile_Choice<"Stream", "stream"> {
  let summary = "On a grid: the blocks share the K steps of the last wave evenly";
}

#endif // HEDDLE_GPU_IR_CHOICES_TD
