// Tile IR: computing on tiles.

#ifndef HEDDLE_GPU_IR_TILEOPS_TD
#define HEDDLE_GPU_IR_TILEOPS_TD

include "gpu/ir/MemoryOps.td"

def Tile_MapOp : Tile_Op<"map", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Computes register tiles element by element";
  let description = [{
    The body takes an element's row and column in the tile, then that element of
    each input. It also runs where a ragged tile has passed its view's end.
  }];
  let arguments = (ins Variadic<Tile_Registers>:$inputs);
  let results = (outs Variadic<Tile_Registers>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs $region attr-dict `:` functional-type($inputs, $results)";
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$results,
      "::mlir::ValueRange":$inputs, "BodyFn":$body)>];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The input that an argument of a map's body is an element of. Null for any other value.
    static ::mlir::OpOperand *findInput(::mlir::Value element);
    /// From a map's result into its body, or from there to its input. Null for any other value.
    static ::mlir::Value stepBack(::mlir::Value value);
  }];
}

def Tile_ReduceOp : Tile_Op<"reduce", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Combines the elements along one dimension";
  let description = [{
    The body takes an element of each input, and then another of each. It must be
    associative and commutative. The order follows from the layout alone.

    ```mlir
    %sums = tile.reduce %x along 1 {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    } : (tensor<4x1024xf32>) -> tensor<4x1xf32>
    ```

    With `in_warps`, it stops where shuffles do. The results then have a position for
    each group of threads that is yet to be combined: see `Layout::reduceInWarps`.
  }];
  let arguments = (ins Variadic<Tile_Registers>:$inputs,
      ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<1>]>:$dim, UnitAttr:$in_warps);
  let results = (outs Variadic<Tile_Registers>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs `along` $dim $region attr-dict `:` functional-type($inputs, $results)";
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs, "int":$dim, "BodyFn":$body)>];
  let hasVerifier = 1;
}

def Tile_AnyOp : Tile_Op<"any", [Pure]> {
  let summary = "Whether any of the elements that this thread holds is true";
  let description = [{
    Threads may disagree. So a branch on it may hold only maps, and both of its sides must be right
    for an element that is false.
  }];
  let arguments = (ins 2DTensorOf<[I1]>:$input);
  let results = (outs I1:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Tile_YieldOp : Tile_Op<"yield", [ParentOneOf<["MapOp", "ReduceOp"]>, Pure, Terminator]> {
  let summary = "An element of each result";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

class Tile_Rearrangement<string mnemonic, dag fields = (ins), string format = "">
    : Tile_Op<mnemonic, [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let arguments = !con((ins Tile_Registers:$source), fields);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source " # format # " attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Tile_Rearrangement<"broadcast"> {
  let summary = "Repeats a tile along the dimensions in which its size is 1";
  let description = [{ No element moves to another thread. }];
}

def Tile_ExtractOp : Tile_Rearrangement<"extract", (ins DenseI64ArrayAttr:$origin), "$origin"> {
  let summary = "The part of a register tile that starts at `origin`";
  let description = [{ No element moves to another thread. }];
}

def Tile_ConvertOp : Tile_Rearrangement<"convert"> {
  let summary = "The same tile in another layout";
  let description = [{
    Free if each thread keeps its elements. Otherwise it goes through shared memory.
  }];
}

def Tile_MmaOp : Tile_Op<"mma",
    [MemoryEffects<[MemRead, MemWrite]>, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "accumulator + a x b";
  let description = [{
    Operands are widened to the accumulator's type. A matrix instruction reads them from
    shared memory, and multiply-adds from any place. For an instruction, a first operand of 16 bits
    may also be a register tile.

    With `async`, the operands are still being read when the op ends, and only
    another `tile.mma` or a `tile.mma_wait` may use the result.

    An instruction may take `scales` for both operands, as tiles of bytes: see `planScales`. Those
    are of `scale_type`. With `packed`, the operands are bytes too, of two `f4E2M1FN` each.

    In a kernel of `pairs`, `b` has half of the columns, and the pair's other block the rest.
  }];
  let arguments = (ins AnyTypeOf<[Tile_Place, Tile_Registers]>:$a, Tile_Place:$b, Tile_Registers:$accumulator,
      Variadic<Tile_Registers>:$scales, OptionalAttr<Tile_MmaChoice>:$choice, UnitAttr:$is_unsigned,
      UnitAttr:$async, OptionalAttr<TypeAttr>:$scale_type, UnitAttr:$packed);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $accumulator (`scales` `(` $scales^ `:` type($scales) `)`)? attr-dict
    `:` type($a) `,` type($b) `,` type($accumulator)
  }];
  let extraClassDeclaration = [{
    bool hasAInRegisters() { return ::llvm::isa<::mlir::RankedTensorType>(getA().getType()); }
  }];
  let hasVerifier = 1;
}

#endif // HEDDLE_GPU_IR_TILEOPS_TD
