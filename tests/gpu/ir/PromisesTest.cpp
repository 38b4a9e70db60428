// Back ends attach through promised interfaces, and one that is absent is an
// error.

#include "gpu/Compiler.h"
#include "gpu/Registration.h"
#include "gpu/ir/Hardware.h"
#include "gpu/nvidia/Backend.h"

#include "gtest/gtest.h"

using namespace mlir;

namespace heddle::tile {
namespace {

std::unique_ptr<MLIRContext> createContext(bool withNvidia) {
  DialectRegistry registry;
  registerTileDialect(registry);
  if (withNvidia)
    nvidia::registerBackend(registry);
  auto context =
      std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->loadDialect<TileDialect>();
  return context;
}

std::string lowerFor(MLIRContext &context, StringRef target) {
  std::string message;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &error) { message = error.str(); });
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  EXPECT_TRUE(
      failed(lowerToStage(*module, *Target::lookup(target), "threads")));
  return message;
}

TEST(Promises, StandWithoutTheBackEnd) {
  auto context = createContext(false);
  auto wgmma = WgmmaAttr::get(context.get());
  EXPECT_TRUE(wgmma.hasPromiseOrImplementsInterface<MatrixInstruction>());
  EXPECT_TRUE(TmaAttr::get(context.get())
                  .hasPromiseOrImplementsInterface<CopyEngine>());
  EXPECT_EQ(toString(getModel<MatrixInstruction>(wgmma).takeError()),
            "this build of Heddle lacks the back end for 'wgmma'");
  EXPECT_EQ(lowerFor(*context, "sm_90a"),
            "sm_90a is missing: this build of Heddle lacks the back end for "
            "'nvidia'");
}

TEST(Promises, AreKeptByTheBackEnd) {
  auto context = createContext(true);
  auto wgmma = getModel<MatrixInstruction>(WgmmaAttr::get(context.get()));
  ASSERT_TRUE(bool(wgmma));
  EXPECT_TRUE(wgmma->isAsynchronous());
  EXPECT_TRUE(bool(getPlatform(context.get(), *Target::lookup("sm_80"))));
  EXPECT_EQ(
      lowerFor(*context, "gfx942"),
      "gfx942 is missing: this build of Heddle lacks the back end for 'amd'");
}

} // namespace
} // namespace heddle::tile
