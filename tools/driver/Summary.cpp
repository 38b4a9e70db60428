#include "tools/driver/Summary.h"

#include "runtime/bundle/Workspace.h"
#include "support/Message.h"
#include "tools/explain/Registers.h"

using namespace heddle::runtime;

namespace heddle::driver {

/// Nobody reads a longer formula. The manifest has it.
static constexpr size_t kLongestFormula = 80;

static std::string describeCount(const Expr &count, std::string_view noun) {
  if (std::optional<int64_t> constant = count.getConstant())
    return formatCount(*constant, noun);
  std::string formula = count.str();
  return concat(formula.size() > kLongestFormula ? "a varying number of"
                                                 : formula,
                " ", noun, "s");
}

static std::string describe(const Kernel &kernel, const KernelOutline &outline,
                            const std::string &report) {
  std::vector<std::string> facts;
  for (const auto &[file, lines] : outline.lines)
    facts.push_back(concat(file, ":", join(lines, ",")));

  Expr blocks = kernel.grid[0];
  for (const Expr &size : llvm::drop_begin(kernel.grid))
    if (size != 1)
      blocks = {Expr::Op::Mul, blocks, size};
  facts.push_back(
      concat("a grid of ", describeCount(blocks, "block"), " of ",
             formatCount(llvm::product_of(kernel.block), "thread")));

  std::string work = outline.instructions.empty() ? "no matrix instruction"
                                                  : join(outline.instructions);
  if (!outline.lines.empty())
    facts.push_back(outline.engines.empty()
                        ? work
                        : concat(work, " fed by ", join(outline.engines)));

  auto registers = explain::findRegisters(report, kernel.name);
  facts.push_back(registers ? formatCount(registers->count, "register")
                            : "registers unknown without ptxas");
  if (registers && registers->spilledBytes > 0)
    facts.push_back(formatCount(registers->spilledBytes, "byte") + " spilled");
  facts.push_back(formatCount(kernel.sharedBytes, "byte") +
                  " of shared memory");
  return concat(kernel.name, ": ", join(facts, "; "));
}

void printSummary(std::ostream &out, const Manifest &manifest,
                  const std::map<std::string, KernelOutline> &outlines,
                  const std::string &report) {
  for (auto [position, variant] : llvm::enumerate(manifest.variants)) {
    out << manifest.name << " for " << manifest.target;
    if (manifest.variants.size() > 1)
      out << ", variant " << position + 1 << " of " << manifest.variants.size();
    out << ": " << formatCount(variant.kernels.size(), "kernel") << "\n";
    for (const Kernel &kernel : variant.kernels) {
      auto outline = outlines.find(kernel.name);
      out << "  "
          << describe(kernel,
                      outline == outlines.end() ? KernelOutline()
                                                : outline->second,
                      report)
          << "\n";
    }
    out << "  workspace: "
        << describeCount(Workspace(manifest, variant).bytes, "byte") << "\n";
  }
}

} // namespace heddle::driver
