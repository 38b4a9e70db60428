// Attributes of tile IR.

#ifndef HEDDLE_GPU_IR_ATTRS_TD
#define HEDDLE_GPU_IR_ATTRS_TD

include "gpu/ir/Choices.td"
include "mlir/IR/TensorEncoding.td"

def Tile_LayoutAttr : Tile_Attr<"Layout", "layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let summary = "Which thread holds which element of a register tile";
  let description = [{ See Layout.h. }];
  let parameters = (ins "Layout":$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Tile_ViewAttr : Tile_Attr<"View", "view"> {
  let summary = "One of the function's buffers, as a stack of matrices";
  let description = [{
    The last two dimensions are a tile's rows and columns; any before them pick
    a batch. So a transposed operand is a view whose rows have stride 1. Strides and
    the offset count elements. The maps' symbols are launch values: see Launch.h.

    What strides cannot say is in `plus`, a function of the position that is added to
    the offset. `where` has pairs of an index and a limit, and the element exists only
    where `0 <= index < limit` for each. Both serve a convolution, whose rows are pixels
    and whose columns are taps and channels. In one dimension, with 64 channels:

    ```mlir
    plus affine_map<(x, k) -> ((x + k floordiv 64 - 1) * 64 + k mod 64)>
    where affine_map<(x, k) -> (x + k floordiv 64 - 1, 3000)>
    ```
  }];
  let parameters = (ins "int64_t":$buffer, "::mlir::Type":$elementType,
                        "::mlir::AffineMap":$sizes, "::mlir::AffineMap":$strides,
                        "::mlir::AffineMap":$offset,
                        OptionalParameter<"::mlir::AffineMap">:$plus,
                        OptionalParameter<"::mlir::AffineMap">:$bounds);
  let builders = [AttrBuilder<(ins "int64_t":$buffer, "::mlir::Type":$elementType,
      "::mlir::AffineMap":$sizes, "::mlir::AffineMap":$strides, "::mlir::AffineMap":$offset), [{
    return $_get($_ctxt, buffer, elementType, sizes, strides, offset, ::mlir::AffineMap(),
                 ::mlir::AffineMap());
  }]>];
  let assemblyFormat = [{
    `<` `buffer` $buffer `of` $elementType `,` `sizes` $sizes `,`
    `strides` $strides `,` `offset` $offset (`plus` $plus^)? (`where` $bounds^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    unsigned getRank() const { return getSizes().getNumResults(); }
    bool isStrided() const { return !getPlus() && !getBounds(); }
    /// Of the element at a position, from the first.
    ::mlir::AffineExpr getAddress() const;
    /// Along the tile's rows (0) or columns (1). The stride is between most neighbours.
    ::mlir::AffineExpr getTileSize(int dim) const;
    ::mlir::AffineExpr getTileStride(int dim) const;
    /// The tile dimension along which elements are adjacent; columns if none is.
    int getMinorDim() const;
    /// How many elements each run along the minor dimension starts at a
    /// multiple of, up to 16 bytes' worth. 1 if the elements are not adjacent.
    /// Such a run is wholly within the bounds, or wholly outside them.
    int64_t getRunAlignment() const;
  }];
}

def Tile_MulticastAttr : Tile_Attr<"Multicast", "multicast"> {
  let summary = "The blocks of a cluster that want the same tile";
  let description = [{ There are `blocks` of them, with ranks `stride` apart. }];
  let parameters = (ins "int64_t":$blocks, "int64_t":$stride,
                        "::mlir::LocationAttr":$step);
  let assemblyFormat = "`<` struct(params) `>`";
}

//===----------------------------------------------------------------------===//
// Kernel parameters
//===----------------------------------------------------------------------===//

def Tile_PointerAttr : Tile_Attr<"Pointer", "pointer"> {
  let summary = "The address of a buffer";
  let parameters = (ins "int64_t":$buffer);
  let assemblyFormat = "`<` $buffer `>`";
}

def Tile_SymbolAttr : Tile_Attr<"Symbol", "symbol"> {
  let summary = "A launch value";
  let parameters = (ins "unsigned":$position);
  let assemblyFormat = "`<` $position `>`";
}

def Tile_TensorMapAttr : Tile_Attr<"TensorMap", "tensor_map"> {
  let summary = "A descriptor with which a copy engine moves boxes of a view";
  let parameters = (ins "ViewAttr":$view, "int64_t":$boxRuns,
                        "int64_t":$boxRunLength, "int64_t":$swizzleBytes);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// Coordinates have 32 bits, and the last tiles may overhang the view.
    static constexpr int64_t kMaxSize = (int64_t{1} << 31) - (1 << 20);
  }];
}

def Tile_LaunchAttr : Tile_Attr<"Launch", "launch"> {
  let summary = "How to launch a lowered kernel";
  let description = [{ The least of `clusters`' results is the size of the grid. }];
  let parameters = (ins "::mlir::AffineMap":$clusters, "int64_t":$clusterBlocks,
                        "int64_t":$threads, "int64_t":$sharedBytes, "int64_t":$indexBits,
                        "bool":$overlaps,
                        "::mlir::ArrayAttr":$parameters,
                        OptionalParameter<"::mlir::AffineMap">:$guards);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kName = "tile.launch";
  }];
}

//===----------------------------------------------------------------------===//
// Hardware. The back ends attach the models: see Interfaces.td.
//===----------------------------------------------------------------------===//

def Tile_NvidiaAttr : Tile_Attr<"Nvidia", "nvidia"> {
  let summary = "NVIDIA's platform";
}

def Tile_AmdAttr : Tile_Attr<"Amd", "amd"> {
  let summary = "AMD's platform";
}

def Tile_FmaAttr : Tile_Attr<"Fma", "fma"> {
  let summary = "Each thread's own multiply-adds; needs no back end";
}

def Tile_WgmmaAttr : Tile_Attr<"Wgmma", "wgmma"> {
  let summary = "Hopper's warpgroup matrix instruction";
}

def Tile_Tcgen05Attr : Tile_Attr<"Tcgen05", "tcgen05"> {
  let summary = "Blackwell's matrix instruction, which sums in tensor memory";
}
def Tile_MmaSyncAttr : Tile_Attr<"MmaSync", "mma_sync"> {
  let summary = "NVIDIA's warp-wide matrix instruction";
}

def Tile_MfmaAttr : Tile_Attr<"Mfma", "mfma"> {
  let summary = "CDNA's matrix instruction";
}

def Tile_Mfma32Attr : Tile_Attr<"Mfma32", "mfma32"> {
  let summary = "The same with a result of 32x32, in place of 16x16";
}

def Tile_WmmaAttr : Tile_Attr<"Wmma", "wmma"> {
  let summary = "RDNA's matrix instruction";
}

def Tile_VectorAttr : Tile_Attr<"Vector", "vector"> {
  let summary = "Copies through each thread's registers; needs no back end";
}

def Tile_CpAsyncAttr : Tile_Attr<"CpAsync", "cp_async"> {
  let summary = "NVIDIA's asynchronous copies, of up to 16 bytes for each thread";
}

def Tile_TmaAttr : Tile_Attr<"Tma", "tma"> {
  let summary = "The tensor memory accelerator, from Hopper on";
}
def Tile_DirectAttr : Tile_Attr<"Direct", "direct"> {
  let summary = "CDNA4's loads that go straight to LDS";
}

#endif // HEDDLE_GPU_IR_ATTRS_TD
