// A fixture for tests that run payloads given as text.

#ifndef HEDDLE_TESTS_SIMULATOR_REFERENCE_PAYLOADTEST_H
#define HEDDLE_TESTS_SIMULATOR_REFERENCE_PAYLOADTEST_H

#include "support/Error.h"
#include "verify/reference/CpuFunction.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"

#include <gmock/gmock.h>

namespace heddle::reference {

class PayloadTest : public testing::Test {
protected:
  PayloadTest() : context(mlir::MLIRContext::Threading::DISABLED) {
    mlir::registerAllDialects(context);
    context.getDiagEngine().registerHandler(
        [&](mlir::Diagnostic &found) { diagnostics += found.str() + "\n"; });
  }

  /// The first function in `text`.
  mlir::func::FuncOp parse(const std::string &text) {
    modules.push_back(
        mlir::parseSourceString<mlir::ModuleOp>(text, &context, "test.mlir"));
    if (!modules.back())
      throw std::logic_error(diagnostics);
    return *modules.back()->getOps<mlir::func::FuncOp>().begin();
  }

  std::vector<runtime::Array> run(const std::string &text,
                                  const std::vector<runtime::Array> &inputs) {
    auto function = CpuFunction::compile(parse(text));
    if (!function)
      throw std::logic_error(diagnostics);
    return function->run(inputs);
  }

  static runtime::Array makeArray(runtime::ElementType type,
                                  std::vector<int64_t> shape,
                                  const std::vector<double> &values) {
    runtime::Array array(type, std::move(shape));
    for (auto [index, value] : llvm::enumerate(values))
      array.set(index, value);
    return array;
  }

  static std::vector<double> getValues(const runtime::Array &array) {
    std::vector<double> values(array.size());
    for (auto [index, value] : llvm::enumerate(values))
      value = array.get(index);
    return values;
  }

  static auto throwsError(const std::string &part) {
    return testing::ThrowsMessage<runtime::Error>(testing::HasSubstr(part));
  }

  mlir::MLIRContext context;
  std::string diagnostics;
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> modules;
};

} // namespace heddle::reference

#endif // HEDDLE_TESTS_SIMULATOR_REFERENCE_PAYLOADTEST_H
