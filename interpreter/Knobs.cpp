#include "interpreter/Knobs.h"

#include "support/Suggestion.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Transform/TuneExtension/TuneExtensionOps.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
namespace tune = transform::tune;

namespace heddle::interpreter {
namespace {

/// Either of upstream's two ops for a choice.
struct Knob {
  Operation *op;
  StringRef name;
  SmallVector<Attribute> options;
  bool isSelected;
};

SmallVector<Attribute> getIntegers(MLIRContext *context, auto numbers) {
  return llvm::map_to_vector(numbers, [&](int64_t number) -> Attribute {
    return Builder(context).getI64IntegerAttr(number);
  });
}

SmallVector<Knob> findKnobs(ModuleOp script) {
  MLIRContext *context = script.getContext();
  SmallVector<Knob> knobs;
  script.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto knob = dyn_cast<tune::KnobOp>(op)) {
      SmallVector<Attribute> options;
      if (auto list = dyn_cast<ArrayAttr>(knob.getOptions()))
        llvm::append_range(options, list);
      else if (auto array = dyn_cast<DenseI64ArrayAttr>(knob.getOptions()))
        options = getIntegers(context, array.asArrayRef());
      knobs.push_back(
          {op, knob.getName(), options, knob.getSelected().has_value()});
    } else if (auto choice = dyn_cast<tune::AlternativesOp>(op)) {
      knobs.push_back(
          {op, choice.getName(),
           getIntegers(context, llvm::seq(op->getNumRegions())),
           choice.getSelectedRegionAttr() || choice.getSelectedRegionParam()});
    }
  });
  return knobs;
}

std::string spell(Attribute option) {
  if (auto text = dyn_cast<StringAttr>(option))
    return text.str();
  std::string text;
  llvm::raw_string_ostream out(text);
  option.print(out, /*elideType=*/true);
  return text;
}

bool isSpelled(Attribute option, StringRef text) {
  double number = 0;
  if (auto real = dyn_cast<FloatAttr>(option);
      real && !text.getAsDouble(number))
    return real == FloatAttr::get(real.getType(), number);
  return spell(option) == text;
}

void select(const Knob &knob, Attribute option) {
  if (auto choice = dyn_cast<tune::AlternativesOp>(knob.op)) {
    choice.getSelectedRegionParamMutable().clear();
    choice.setSelectedRegionAttrAttr(cast<IntegerAttr>(option));
  } else {
    cast<tune::KnobOp>(knob.op).setSelectedAttr(option);
  }
}

LogicalResult settle(const Knob &knob, const KnobSettings &settings) {
  auto setting = settings.find(knob.name.str());
  if (setting == settings.end() && knob.isSelected)
    return success();
  if (knob.options.empty())
    return knob.op->emitError()
           << "the knob '" << knob.name
           << "' needs a list of options, such as [64, 128]";
  for (Attribute option : knob.options) {
    if (setting == settings.end() || isSpelled(option, setting->second)) {
      select(knob, option);
      return success();
    }
  }
  return knob.op->emitError()
         << "the knob '" << knob.name << "' takes one of "
         << llvm::join(llvm::map_range(knob.options, spell), ", ") << ", not '"
         << setting->second << "'";
}

} // namespace

KnobOptions listOpenKnobs(ModuleOp script) {
  KnobOptions open;
  for (const Knob &knob : findKnobs(script)) {
    std::vector<std::string> options;
    if (!knob.isSelected)
      llvm::append_range(options, llvm::map_range(knob.options, spell));
    llvm::erase_if(open.try_emplace(knob.name.str(), options).first->second,
                   [&](const std::string &option) {
                     return !llvm::is_contained(options, option);
                   });
  }
  std::erase_if(open, [](const auto &knob) { return knob.second.empty(); });
  return open;
}

KnobSettings filterSettings(ModuleOp script, const KnobSettings &settings) {
  KnobSettings known;
  for (const Knob &knob : findKnobs(script))
    if (auto setting = settings.find(knob.name.str());
        setting != settings.end())
      known.insert(*setting);
  return known;
}

LogicalResult setKnobs(ModuleOp script, const KnobSettings &settings) {
  SmallVector<Knob> knobs = findKnobs(script);
  SmallVector<std::string> names;
  for (const Knob &knob : knobs)
    if (!llvm::is_contained(names, knob.name))
      names.push_back(knob.name.str());
  for (const std::string &name : llvm::make_first_range(settings))
    if (!llvm::is_contained(names, name))
      return script.emitError()
             << "this schedule has no knob '" << name << "'"
             << (names.empty() ? ", nor any other" : suggest(name, names));

  return success(llvm::all_of(knobs, [&](const Knob &knob) {
    return succeeded(settle(knob, settings));
  }));
}

LogicalResult KnobWitness::beforeStep(const Step &step) {
  if (auto knob = dyn_cast<tune::KnobOp>(step.op))
    reached.insert(knob.getName().str());
  else if (auto choice = dyn_cast<tune::AlternativesOp>(step.op))
    reached.insert(choice.getName().str());
  return success();
}

void foldKnobs(ModuleOp script) {
  IRRewriter rewriter(script.getContext());
  script.walk([&](tune::KnobOp knob) {
    rewriter.setInsertionPoint(knob);
    rewriter.replaceOp(
        knob, transform::ParamConstantOp::create(
                  rewriter, NameLoc::get(knob.getNameAttr(), knob.getLoc()),
                  knob.getResult().getType(), knob.getSelectedAttr()));
  });

  script.walk([&](tune::AlternativesOp choice) {
    IntegerAttr selected = choice.getSelectedRegionAttrAttr();
    if (!selected || selected.getValue().uge(choice->getNumRegions()))
      return;
    Block &steps = choice->getRegion(selected.getInt()).front();
    Operation *yield = steps.getTerminator();
    rewriter.inlineBlockBefore(&steps, choice);
    rewriter.replaceOp(choice, yield->getOperands());
    yield->erase();
  });
}

} // namespace heddle::interpreter
