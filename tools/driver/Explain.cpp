// heddle explain

#include "support/File.h"
#include "support/Message.h"
#include "support/Progress.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/explain/Kernels.h"
#include "tools/explain/Page.h"
#include "tools/explain/Steps.h"
#include "tools/explain/Variants.h"

#include "llvm/Support/FormatVariadic.h"

using namespace heddle::runtime;
namespace json = llvm::json;

namespace heddle::driver {

/// What a dynamic size is shown at, if `--shape` gives none.
static constexpr int64_t kDefaultSize = 1024;

namespace {

/// Gathers a report, which holds whatever was reached when something throws.
struct Explanation {
  void gather(const Request &request, const Arguments &arguments);
  std::string makePage(bool hasFailed);

  json::Object report;
  explain::Listing listing;
  std::optional<explain::StepRecorder> steps;
  enum class Phase { Reading, Schedule, Lowering } phase = Phase::Reading;
};

} // namespace

void Explanation::gather(const Request &request, const Arguments &arguments) {
  const Target &target = *request.target;
  std::optional<int64_t> multiprocessors = getMultiprocessors(arguments);
  report["file"] = explain::toText(request.file);
  report["target"] = target.name;
  Compilation compilation(request,
                          std::bind_front(&explain::Listing::add, &listing));
  Manifest manifest = describe(compilation, target);
  report["function"] = explain::toText(manifest.name);
  Bindings sizes = arguments.has("--shape")
                       ? getSizes(manifest, arguments)
                       : explain::fillSizes(manifest, kDefaultSize);

  phase = Phase::Schedule;
  mlir::ModuleOp payload = compilation.getPayload();
  compilation.applySchedule(
      &steps.emplace(payload, compilation.getSources(), listing));

  phase = Phase::Lowering;
  mlir::OwningOpRef<mlir::ModuleOp> scheduled = payload.clone();
  Bundle bundle = lower(compilation, target, std::move(manifest));
  GeneratedCode code = generate(compilation, CodeLevel::Binary);
  Progress progress("simulating each kernel's first block");
  explain::addKernels(report,
                      {target, *scheduled, payload, bundle, code.report}, sizes,
                      multiprocessors);
}

std::string Explanation::makePage(bool hasFailed) {
  if (hasFailed)
    report["failedIn"] =
        std::array{"reading", "schedule", "lowering"}[size_t(phase)];
  if (hasFailed && phase == Phase::Schedule)
    steps->noteFailure(listing.getPlaceOfFirstError());
  if (steps)
    steps->addTo(report);
  listing.addTo(report);
  return explain::makePage(
      llvm::formatv("{0}", json::Value(std::move(report))).str());
}

static int explainSchedule(const Arguments &arguments) {
  Request request(arguments.operands[0], arguments);
  request.target = &chooseTarget(request.target);
  std::string output = *arguments.get("--output");

  Explanation explanation;
  try {
    explanation.gather(request, arguments);
  } catch (const Refused &) {
    writeFile(output, explanation.makePage(/*hasFailed=*/true));
    throw;
  } catch (const UsageError &) {
    throw;
  } catch (const Error &error) {
    explanation.listing.addError(error.what());
    writeFile(output, explanation.makePage(/*hasFailed=*/true));
    throw;
  }
  writeFile(output, explanation.makePage(/*hasFailed=*/false));
  return kSuccess;
}

Command getExplainCommand() {
  return {.name = "explain",
          .summary = "Write a page that shows each step, and the kernels",
          .operand = "FILE",
          .options = Request::getOptions(
              {{{.name = "--output",
                 .alias = "-o",
                 .value = "X.html",
                 .help = "The page, which is written even if the script fails",
                 .isRequired = true,
                 .path = Option::Path::Written},
                getShapeOption(),
                {.name = "--multiprocessors",
                 .value = "N",
                 .help = "How many the GPU has (default: as a well-known GPU "
                         "of the target)"}}}),
          .example = "matmul.mlir --target sm_90a -o matmul.html",
          .run = explainSchedule};
}

} // namespace heddle::driver
