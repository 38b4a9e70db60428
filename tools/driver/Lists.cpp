// heddle targets and heddle schedules: the commands that list what there is.

#include "gpu/ir/Hardware.h"
#include "schedules/BuiltIn.h"
#include "support/Message.h"
#include "support/Suggestion.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Registration.h"

#include <iomanip>
#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

using Row = std::vector<std::string>;

static void printTable(const std::vector<Row> &rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const Row &row : rows) {
    for (auto [width, cell] : llvm::zip(widths, llvm::drop_end(row)))
      std::cout << std::left << std::setw(width + 2) << cell;
    std::cout << row.back() << "\n";
  }
}

/// Those without parameters, as every piece of hardware is.
template <typename... Attrs>
static std::vector<mlir::Attribute> getPlainAttrs(mlir::MLIRContext &context) {
  std::vector<mlir::Attribute> attrs;
  auto add = [&]<typename Attr>(Attr) {
    if constexpr (requires { Attr::get(&context); })
      attrs.push_back(Attr::get(&context));
  };
  (add(Attrs()), ...);
  return attrs;
}

/// Asks each back end what it would accept from a schedule.
static Row describe(const Target &target, mlir::MLIRContext &context) {
  mlir::Builder builder(&context);
  mlir::Type half = builder.getF16Type();
  tile::MmaShape shape = {128, 64, 64, half, half, builder.getF32Type()};
  Row instructions, engines = {tile::VectorAttr::getMnemonic().str()};
  for (mlir::Attribute hardware : getPlainAttrs<
#define GET_ATTRDEF_LIST
#include "gpu/ir/Attrs.cpp.inc"
           >(context)) {
    std::string name = tile::getHardwareName(hardware).str();
    if (auto unit = mlir::dyn_cast<tile::MatrixInstruction>(hardware);
        unit &&
        llvm::expectedToOptional(unit.planAccumulator(shape, {4, 1}, target)))
      instructions.push_back(name);
    if (auto engine = mlir::dyn_cast<tile::CopyEngine>(hardware);
        engine && !llvm::errorToBool(engine.checkTarget(target)))
      engines.push_back(name);
  }
  return {target.name.str(),
          target.vendor == Vendor::NVIDIA ? "NVIDIA" : "AMD",
          concat(target.warpSize),
          concat(target.maxSharedBytes),
          concat(target.maxClusterBlocks),
          join(instructions),
          join(engines)};
}

static int showTargets(const Arguments &) {
  mlir::MLIRContext context(createRegistry(),
                            mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<tile::TileDialect>();
  std::vector<Row> rows = {{"target", "vendor", "warp", "shared bytes",
                            "cluster", "map_to_mma", "copy_with"}};
  for (const Target &target : Target::getAll())
    rows.push_back(describe(target, context));
  printTable(rows);
  return kSuccess;
}

/// "ladder/04_wgmma", for that name with or without the rest of its path.
static std::string getName(llvm::StringRef path) {
  path.consume_front("schedules/");
  path.consume_back(".mlir");
  return path.str();
}

/// The first sentence of the comment that a file starts with.
static std::string summarize(llvm::StringRef text) {
  std::vector<llvm::StringRef> lines;
  for (; text.consume_front("// "); text = text.split('\n').second)
    lines.push_back(text.split('\n').first);
  std::string comment = llvm::join(lines, " ");
  return llvm::StringRef(comment).split(". ").first.rtrim('.').str();
}

static int showSchedules(const Arguments &arguments) {
  std::vector<schedules::File> files = schedules::getFiles();
  if (arguments.operands.empty()) {
    std::vector<Row> rows;
    rows.reserve(files.size());
    for (const schedules::File &file : files)
      rows.push_back({getName(file.path), summarize(file.text)});
    llvm::sort(rows);
    printTable(rows);
    return kSuccess;
  }

  std::string wanted = getName(arguments.operands[0]);
  Row names, namesakes;
  for (const schedules::File &file : files) {
    const std::string &name = names.emplace_back(getName(file.path));
    if (name == wanted) {
      std::cout << file.text;
      return kSuccess;
    }
    if (name.ends_with(wanted))
      namesakes.push_back(name);
  }
  throw UsageError(
      concat("unknown schedule '", wanted, "'",
             suggest(wanted, namesakes.empty() ? names : namesakes)));
}

Command getTargetsCommand() {
  return {.name = "targets",
          .summary = "List the GPUs to compile for, and what each has",
          .run = showTargets};
}

Command getSchedulesCommand() {
  return {.name = "schedules",
          .summary = "List the built-in schedules, or print one to start from",
          .operand = "[NAME]",
          .example = "ladder/10_cluster > mine.mlir",
          .run = showSchedules};
}

} // namespace heddle::driver
