#include "gpu/ir/SharedLayout.h"

#include "gtest/gtest.h"

#include <set>

namespace heddle::tile {
namespace {

/// One warp's 16x8 accumulator, as in Layout.h.
Layout getFragment() {
  return {{{2, kColumns, 1}, {2, kRows, 8}}, {{4, kColumns, 2}, {8, kRows, 1}}};
}

Coord locate(const Layout &layout, int64_t thread, int64_t element) {
  static mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  Coord at = layout.getElementOffset(element);
  for (int dim : {kRows, kColumns})
    at[dim] += llvm::cast<mlir::AffineConstantExpr>(
                   layout.getThreadOrigin(
                       mlir::getAffineConstantExpr(thread, &context), dim))
                   .getValue();
  return at;
}

TEST(Layout, PlacesTheElementOfTheExample) {
  EXPECT_EQ(getFragment().getShape(), (Coord{16, 8}));
  EXPECT_EQ(locate(getFragment(), 6, 3), (Coord{9, 5}));
}

TEST(Layout, EqualMappingsCompareEqual) {
  EXPECT_EQ(Layout({{2, kRows, 1}, {1, kColumns, 7}, {3, kRows, 2}}, {}),
            Layout({{6, kRows, 1}}, {}));
}

TEST(Layout, SpreadGivesEachPositionToOneThread) {
  for (Coord shape : {Coord{1, 8}, {3, 40}, {64, 192}, {128, 24}}) {
    for (int64_t threads : {32, 96, 256}) {
      Layout layout = Layout::spread(shape, kColumns, 8, threads, threads);
      std::set<Coord> seen;
      for (int64_t thread = 0; thread < layout.getThreadCount(); ++thread)
        for (int64_t i = 0; i < layout.getElementCount(); ++i)
          EXPECT_TRUE(seen.insert(locate(layout, thread, i)).second);
      EXPECT_EQ(std::ssize(seen), shape[0] * shape[1]);
      EXPECT_EQ(*seen.rbegin(), (Coord{shape[0] - 1, shape[1] - 1}));
      EXPECT_LE(layout.getThreadCount(), threads);
      EXPECT_EQ(layout.getRunLength(kColumns) % 8, 0);
    }
  }
}

TEST(Layout, TakesAFrontOnlyIfEveryThreadHasAPart) {
  EXPECT_EQ(getFragment().takeFront(kRows, 8),
            Layout({{2, kColumns, 1}}, {{4, kColumns, 2}, {8, kRows, 1}}));
  EXPECT_EQ(getFragment().takeFront(kRows, 4), std::nullopt);
  EXPECT_EQ(getFragment().takeFront(kColumns, 4), std::nullopt);
}

TEST(SharedLayout, CutsRunsIntoPanels) {
  SharedLayout layout = {{64, 256}, 2, kColumns, 128};
  EXPECT_EQ(layout.getPanels(), 4);
  EXPECT_EQ(layout.getOffset(Coord{3, 130}), 2 * 8192 + 3 * 128 + 2 * 2);
  EXPECT_EQ(layout.getSlotBytes(), 32768);
}

} // namespace
} // namespace heddle::tile
