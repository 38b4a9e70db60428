#include "interpreter/Requirements.h"

#include "llvm/ADT/StringSwitch.h"

namespace heddle::interpreter {

llvm::StringRef getRequirement(llvm::StringRef step) {
  step.consume_front("transform.");
  step.consume_front("structured.");
  return llvm::StringSwitch<llvm::StringRef>(step)
      .Cases({"tile_using_for", "tile_using_forall", "fuse", "split",
              "scalarize", "pad", "pack", "generalize"},
             "a handle to a linalg op, such as the first result of a tiling")
      .Case("fuse_into_containing_op",
            "one loop that takes a slice of each producer, as an input or as "
            "the shared output of an scf.forall")
      .Cases({"tile_reduction_using_for", "tile_reduction_using_forall"},
             "a linalg op on tensors that sums, or takes a minimum or maximum")
      .Case("split_reduction", "one reduction dimension, of a static size that "
                               "a split_factor above 1 divides")
      .Case("interchange", "a linalg.generic, which generalize gives")
      .Case("specialize", "a linalg.generic that does what a named op does")
      .Case("decompose", "a 2-D convolution or pooling with a window of size 1")
      .Case("flatten_elementwise", "an elementwise op that does not broadcast")
      .Case("transpose_matmul", "a named matmul on tensors, with default maps")
      .Case("hoist_pad", "a tensor.pad of a slice, inside as many scf.for "
                         "loops as it is hoisted by")
      .Case("promote", "a tile: an op whose operands are memref.subview ops")
      .Case(
          "vectorize",
          "a linalg op with static sizes or with vector_sizes, plain indices, "
          "and vectorize_nd_extract if its body reads a tensor")
      .Case("vectorize_children_and_apply_patterns", "a handle to a function")
      .Case("gpu.map_copy_to_threads",
            "a static copy or pad whose elements the threads share evenly")
      .Case("bufferization.one_shot_bufferize",
            "a module or a function, whose loops yield the buffers that they "
            "were given, or allow_return_allocs_from_loops")
      .Cases({"loop.unroll", "loop.peel"},
             "an scf.for, such as a later result of tile_using_for, with "
             "iterations left to split off")
      .Case("loop.unroll_and_jam",
            "an scf.for on buffers, whose trip count the factor divides")
      .Case("loop.coalesce", "scf.for loops with nothing between them, whose "
                             "bounds do not depend on each other")
      .Case("loop.pipeline",
            "an scf.for with constant bounds and at least two stages, whose "
            "iter_args are ready when the next iteration wants them")
      .Cases({"loop.forall_to_for", "loop.forall_to_parallel"},
             "one scf.forall on buffers, and a result for each loop it makes")
      .Case("loop.fuse_sibling", "two independent loops of one kind, in one "
                                 "block, with the same bounds")
      .Case("memref.multibuffer", "an allocation outside an scf.for, with all "
                                  "its uses inside")
      .Case("nvgpu.rewrite_matmul_as_mma_sync",
            "a linalg.matmul of 16x8x16 in f16, or of 16x8x4 in f32")
      .Default("");
}

} // namespace heddle::interpreter
