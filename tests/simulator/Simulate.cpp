// simulate KERNELS.mlir MANIFEST.json BUFFER...
//
// Runs hand-written per-thread IR in the simulator. Each BUFFER is a file with
// the image of one of the manifest's buffers, and is updated in place. Buffers
// with the same file share their memory.

#include "runtime/bundle/ManifestJson.h"
#include "support/Error.h"
#include "support/File.h"
#include "verify/simulator/Simulator.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/Allocator.h"

using namespace heddle;

static void launch(runtime::Executor &executor, std::span<char *> files) {
  llvm::BumpPtrAllocator memory;
  std::vector<std::span<std::byte>> buffers;
  std::map<std::string, std::span<std::byte>> images;
  for (const char *file : files) {
    std::string contents = runtime::readFile(file);
    void *image = memory.Allocate(contents.size(), 256);
    contents.copy(static_cast<char *>(image), contents.size());
    images.try_emplace(file, static_cast<std::byte *>(image), contents.size());
    buffers.push_back(images[file]);
  }

  runtime::Bindings bindings;
  bindings.emplace(runtime::kMultiprocessors,
                   executor.getMultiprocessorCount());
  executor.launch(executor.getBundle().manifest.selectVariant(bindings),
                  bindings, buffers);

  for (auto [file, image] : llvm::zip_equal(files, buffers))
    runtime::writeFile(file,
                       {reinterpret_cast<char *>(image.data()), image.size()});
}

int main(int argc, char **argv) try {
  if (argc < 3)
    throw runtime::Error("usage: simulate KERNELS MANIFEST BUFFER...");
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::NVVM::NVVMDialect, mlir::ROCDL::ROCDLDialect>();
  // The compiler leaves attributes of its own on a kernel.
  context.allowUnregisteredDialects();
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  runtime::Bundle bundle;
  bundle.manifest = runtime::parseManifest(runtime::readFile(argv[2]));
  auto executor = simulator::load(*module, std::move(bundle));
  if (!executor)
    return 1;
  launch(*executor, {argv + 3, argv + argc});
  return 0;
} catch (const std::exception &error) {
  llvm::errs() << "error: " << error.what() << "\n";
  return 1;
}
