// heddle compile

#include "runtime/bundle/ManifestJson.h"
#include "runtime/embed/CSource.h"
#include "support/File.h"
#include "support/Message.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/driver/Summary.h"
#include "transforms/Unfused.h"

#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

static std::vector<std::string> getStages() {
  std::vector<std::string> stages = {"schedule", "scheduled"};
  for (llvm::StringRef stage : getLoweringStages())
    stages.push_back(stage.str());
  stages.insert(stages.end(), {"llvm", "ptx", "asm", "report", "manifest"});
  return stages;
}

static void applyOptions(Compilation &compilation, const Arguments &arguments,
                         Bundle &bundle) {
  if (std::optional<std::string> name = arguments.get("--name"))
    bundle.manifest.name = *name;
  if (arguments.has("--with-checks"))
    addChecks(compilation, bundle.manifest, arguments);
}

static void compileToBundle(Compilation &compilation,
                            const Arguments &arguments) {
  const Target &target = *compilation.request.target;
  Manifest manifest = describe(compilation, target);
  compilation.applySchedule();
  mlir::OwningOpRef<mlir::ModuleOp> scheduled =
      compilation.getPayload().clone();
  Bundle bundle = lower(compilation, target, std::move(manifest));
  applyOptions(compilation, arguments, bundle);
  GeneratedCode code = generate(compilation, CodeLevel::Binary);
  bundle.code = std::move(code.files);
  writeBundle(bundle, *arguments.get("--output"), embed::printCSources(bundle));

  warnOfScalarLoops(*scheduled, target);
  if (arguments.has("--quiet"))
    return;
  llvm::SmallVector<UnfusedChain> chains =
      findUnfusedChains(compilation.getUnscheduledFunction(), *scheduled);
  printSummary(std::cerr, bundle.manifest, outlineKernels(*scheduled, target),
               code.report);
  for (const UnfusedChain &chain : chains)
    std::cerr << "  the contractions at "
              << interpreter::formatPlace(chain.first) << " and "
              << interpreter::formatPlace(chain.second)
              << " do not share a kernel: " << chain.reason << "\n";
}

static std::string printStage(Compilation &compilation,
                              const std::string &stage,
                              const Arguments &arguments) {
  if (stage == "schedule")
    return compilation.printSchedule();

  if (stage == "scheduled" || llvm::is_contained(getLoweringStages(), stage)) {
    const Target &target = *compilation.request.target;
    compilation.getUnscheduledFunction();
    compilation.applySchedule();
    if (stage != "scheduled")
      compilation.require(
          lowerToStage(compilation.getPayload(), target, stage));
    return compilation.printPayload();
  }

  Bundle bundle = scheduleAndLower(compilation);
  applyOptions(compilation, arguments, bundle);
  if (stage == "manifest")
    return printManifest(bundle.manifest);
  if (stage == "llvm")
    return generate(compilation, CodeLevel::LLVM).llvmIR;
  if (stage == "ptx" || stage == "asm")
    return generate(compilation, CodeLevel::Assembly).assembly;
  std::string report = generate(compilation, CodeLevel::Binary).report;
  if (report.empty())
    fail("there is no report, as ptxas was not found; set CUDA_HOME to a CUDA "
         "toolkit");
  return report;
}

static int compile(const Arguments &arguments) {
  std::optional<std::string> output = arguments.get("--output");
  std::optional<std::string> stage = arguments.get("--emit");
  if (!output && !stage)
    throw UsageError("'compile' needs -o DIR for the bundle, or --emit STAGE");
  if (arguments.has("--shape") && !arguments.has("--with-checks"))
    throw UsageError("a bundle serves every size; --shape gives only those "
                     "that --with-checks checks");

  Request request(arguments.operands[0], arguments);
  request.target = &chooseTarget(request.target);
  Compilation compilation(std::move(request));
  if (!stage) {
    compileToBundle(compilation, arguments);
  } else if (output) {
    writeFile(*output, printStage(compilation, *stage, arguments));
  } else {
    std::cout << printStage(compilation, *stage, arguments);
  }
  return kSuccess;
}

Command getCompileCommand() {
  return {.name = "compile",
          .summary = "Write a bundle, or print one stage on the way to it",
          .operand = "FILE",
          .options = Request::getOptions(
              {{{.name = "--output",
                 .alias = "-o",
                 .value = "PATH",
                 .help = "The bundle's folder or, with --emit, a file",
                 .path = Option::Path::Written},
                {.name = "--name",
                 .value = "NAME",
                 .help = "What its files and C functions are named after, "
                         "instead of the function"},
                {.name = "--emit",
                 .value = "STAGE",
                 .help = "Print a stage instead",
                 .choices = getStages()},
                {.name = "--with-checks",
                 .help = "Add samples of the right outputs, for 'bench'"},
                {.name = "--quiet",
                 .help = "Do not list the kernels; warnings stay"},
                getShapeOption()}}),
          .example = "matmul.mlir --target sm_90a -o matmul",
          .run = compile};
}

} // namespace heddle::driver
