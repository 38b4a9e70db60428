// AMD's layouts against the simulator's rules for the banks of LDS.

#include "gpu/amd/MatrixCores.h"
#include "gpu/blocks/Transposition.h"
#include "verify/simulator/Banks.h"

#include <gtest/gtest.h>

using namespace heddle;
using namespace heddle::tile;

namespace {

/// The cycles of the slowest phase, as each wave accesses each of its runs in
/// each part of the buffer. 1 means that there is no conflict.
size_t countCycles(const Target &target, const Layout &layout,
                   const SharedLayout &buffer, bool isRead) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  int64_t run = std::min(layout.getRunLength(buffer.minor),
                         kChunkBytes / buffer.elementBytes);
  int64_t bytes = run * buffer.elementBytes;
  // Each lane's offset, by part, access and wave.
  std::map<std::array<int64_t, 3>, std::vector<int32_t>> requests;
  for (int64_t thread = 0; thread < layout.getThreadCount(); ++thread) {
    for (int64_t i = 0; i < layout.getElementCount(); i += run) {
      Coord at = layout.getElementOffset(i);
      for (int dim : {kRows, kColumns})
        at[dim] += *getConstant(layout.getThreadOrigin(
            mlir::getAffineConstantExpr(thread, &context), dim));
      for (int64_t part = 0; at[buffer.minor] < buffer.shape[buffer.minor];
           ++part, at[buffer.minor] += layout.getShape()[buffer.minor]) {
        int64_t offset = buffer.getOffset(at);
        offset ^=
            offset >> SharedLayout::kSwizzleShift & buffer.getSwizzleMask();
        requests[{part, i, thread / target.warpSize}].push_back(offset);
      }
    }
  }
  simulator::BankRule rule(target.name);
  size_t most = 0;
  for (const auto &[key, offsets] : requests)
    most = std::max<size_t>(most, rule.getCost(offsets, bytes, !isRead).ways);
  return most;
}

SharedLayout getBuffer(int kDim, int64_t depthBytes, int64_t elementBytes) {
  SharedLayout buffer{{128, 128}, elementBytes, kDim};
  buffer.shape[kDim] = depthBytes / elementBytes;
  buffer.swizzleBytes = buffer.getWidestSwizzle();
  return buffer;
}

class BankConflicts : public testing::TestWithParam<const char *> {
protected:
  Layout getOperandLayout(mlir::Type type, int kDim, int64_t depthBytes) {
    mlir::Type sum = type.isInteger() ? mlir::Type(b.getI32Type())
                                      : mlir::Type(b.getF32Type());
    MmaShape shape = {128,  128,  depthBytes / getElementBytes(type),
                      type, type, sum};
    return llvm::cantFail(amd::ProductPlan::create(shape, {2, 2}, target))
        .getOperandLayout(kDim);
  }

  const Target &target = *Target::lookup(GetParam());
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::Builder b{&context};
};

TEST_P(BankConflicts, OperandsAreReadInWholeChunksWithNone) {
  llvm::SmallVector<mlir::Type> types = {b.getF16Type(), b.getI8Type()};
  if (amd::hasMfma(amd::getFamily(target)))
    types.push_back(b.getF32Type());
  for (mlir::Type type : types) {
    for (int kDim : {kRows, kColumns}) {
      for (int64_t depth : {64, 128, 256}) {
        int64_t bytes = getElementBytes(type);
        SCOPED_TRACE(
            llvm::formatv("{0}, K is {1}, {2} bytes", type, kDim, depth).str());
        Layout layout = getOperandLayout(type, kDim, depth);
        EXPECT_GE(layout.getRunLength(kDim) * bytes, kChunkBytes);
        EXPECT_EQ(countCycles(target, layout, getBuffer(kDim, depth, bytes),
                              /*isRead=*/true),
                  1U);
      }
    }
  }
}

TEST_P(BankConflicts, WithoutTheSwizzleThereAreSome) {
  SharedLayout buffer = getBuffer(kColumns, 128, 2);
  buffer.swizzleBytes = 0;
  EXPECT_GE(countCycles(target, getOperandLayout(b.getF16Type(), kColumns, 128),
                        buffer, /*isRead=*/true),
            4U);
}

TEST_P(BankConflicts, TransposingCopiesAreWideAndHaveNone) {
  for (int64_t bytes : {1, 2, 4}) {
    SCOPED_TRACE(bytes);
    SharedLayout buffer = getBuffer(kRows, 128, bytes);
    Layout loaded = planTransposition(buffer, kChunkBytes / bytes, 256);
    Layout written = putRunsFirst(loaded, kRows);
    EXPECT_EQ(loaded.getThreadCount(), 256);
    EXPECT_GE(loaded.getRunLength(kColumns) * bytes, 8);
    EXPECT_GE(written.getRunLength(kRows) * bytes, 8);
    EXPECT_EQ(countCycles(target, written, buffer, /*isRead=*/false), 1U);
  }
}

INSTANTIATE_TEST_SUITE_P(Amd, BankConflicts,
                         testing::Values("gfx90a", "gfx942", "gfx950",
                                         "gfx1100", "gfx1201"));

} // namespace
