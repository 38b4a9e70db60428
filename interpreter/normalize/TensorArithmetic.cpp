// Turns arithmetic on whole tensors into linalg, by upstream's pattern.

#include "interpreter/normalize/Rewriting.h"
#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace heddle::interpreter {

void convertTensorArithmetic(ModuleOp payload) {
  struct Collector : RewriterBase::Listener {
    void notifyOperationReplaced(Operation *, ValueRange results) override {
      generics.push_back(results.front().getDefiningOp<linalg::GenericOp>());
    }
    SmallVector<linalg::GenericOp> generics;
  } made;
  RewritePatternSet patterns(payload.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  walkAndApplyPatterns(payload, std::move(patterns), &made);

  // The pattern writes over an input of the result's type. That would be a
  // second use of the input, and one that no kernel needs.
  for (linalg::GenericOp generic : made.generics) {
    OpBuilder b(generic);
    for (OpOperand &init : generic.getDpsInitsMutable())
      if (!init.get().getDefiningOp<tensor::EmptyOp>())
        init.set(createLike(b, generic.getLoc(), init.get(),
                            getElementTypeOrSelf(init.get())));
  }
}

} // namespace heddle::interpreter
