#include "tools/driver/Compilation.h"

#include "interpreter/Calls.h"
#include "interpreter/ForeignOps.h"
#include "interpreter/Link.h"
#include "interpreter/Normalize.h"
#include "interpreter/Payload.h"
#include "interpreter/PrintScript.h"
#include "interpreter/Trace.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/IdleSteps.h"
#include "interpreter/guards/Monitor.h"
#include "schedules/BuiltIn.h"
#include "support/Message.h"
#include "tools/driver/Crash.h"
#include "tools/driver/Registration.h"
#include "tools/driver/Watchdog.h"
#include "transforms/Leftovers.h"
#include "transforms/Prepare.h"

using namespace mlir;

namespace heddle::driver {

static llvm::MemoryBufferRef getBuffer(const schedules::File &file) {
  return {file.text, file.path};
}

static interpreter::Libraries getLibraries(ArrayRef<std::string> paths) {
  return {llvm::to_vector(paths),
          llvm::map_to_vector(schedules::getLibrary(), getBuffer)};
}

namespace {

/// A function has one set of variants. Where the schedule has made them, the
/// default makes none.
struct VariantKeeper : interpreter::StepObserver {
  explicit VariantKeeper(ModuleOp payload)
      : hasVariants(
            llvm::any_of(llvm::make_pointer_range(payload), isVariant)) {}

  bool skipsStep(const interpreter::Step &step) override {
    return hasVariants && step.op->getName().getStringRef() ==
                              "transform.heddle.make_variants";
  }

  bool hasVariants;
};

} // namespace

Compilation::Compilation(Request asked, const Listener &listener)
    : request(std::move(asked)),
      context(createRegistry(), MLIRContext::Threading::DISABLED),
      sources(context), reproducer(sources),
      printer(sources.getManager(), &context),
      errorCounter(&context, [this, listener](Diagnostic &diagnostic) {
        if (listener)
          listener(diagnostic, sources);
        if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
          return failure(); // Leaves it to the printer.
        ++errorCount;
        // The printer would call the place "<unknown>:0".
        if (!isa<UnknownLoc>(diagnostic.getLocation()) ||
            !diagnostic.getNotes().empty())
          return failure();
        llvm::errs() << "error: " << diagnostic << "\n";
        return success();
      }) {
  context.printOpOnDiagnostic(false);

  payload = sources.read(request.file);
  require(bool(payload));
  OwningOpRef<ModuleOp> ownScript = interpreter::separateScript(payload);
  require(bool(ownScript));

  if (OwningOpRef<ModuleOp> script = chooseSchedule(std::move(ownScript)))
    linkSchedule(std::move(script));
  else if (!request.knobs.empty())
    runtime::fail("there is no schedule for --set to act on; name one with "
                  "--schedule, or take a target's default with --target");

  if (request.target) {
    request.target->attachTo(*payload);
    if (!interpreter::dependsOnCalls(*schedule, *payload))
      require(interpreter::inlineCalls(*payload, request.function));
  }
  hadEmptyOps = interpreter::normalize(*payload);
  if (!request.function.empty())
    getUnscheduledFunction();
}

OwningOpRef<ModuleOp>
Compilation::chooseSchedule(OwningOpRef<ModuleOp> ownScript) {
  OwningOpRef<ModuleOp> script;
  if (request.schedule) {
    script = sources.read(*request.schedule);
  } else if (!ownScript->getBody()->empty()) {
    // Also without an entry point: that is a slip, not a wish for the default.
    return ownScript;
  } else if (!request.target) {
    return nullptr;
  } else if (auto file = request.isForTuning
                             ? schedules::getTunable(request.target->name)
                             : schedules::getDefault(request.target->name)) {
    script = sources.parse(getBuffer(*file));
    isScheduleBuiltIn = true;
    if (request.isForTuning)
      tunableScript.emplace();
  } else {
    runtime::fail(request.target->name.str(), " has no ",
                  request.isForTuning ? "tunable" : "default",
                  " schedule; name one with --schedule");
  }
  require(bool(script));
  return script;
}

void Compilation::linkSchedule(OwningOpRef<ModuleOp> script) {
  schedule = interpreter::link(std::move(script),
                               getLibraries(request.libraries), sources);
  require(bool(schedule));
  if (tunableScript)
    tunableScript = printSchedule();
  openKnobs = interpreter::listOpenKnobs(*schedule);
  // A setting that the schedule has no knob for may be for the default.
  interpreter::KnobSettings own =
      interpreter::filterSettings(*schedule, request.knobs);
  interpreter::KnobSettings others;
  if (own != request.knobs && getScriptForRest())
    others = interpreter::filterSettings(getScriptForRest(), request.knobs);
  for (const auto &setting : request.knobs)
    if (!others.contains(setting.first))
      own.insert(setting);
  require(interpreter::setKnobs(*schedule, own));
  schedule->walk([](transform::ApplyRegisteredPassOp) { registerPasses(); });
}

ModuleOp Compilation::getScriptForRest() {
  if (scriptForRest || isScheduleBuiltIn || !request.target ||
      !request.defaultsRest)
    return *scriptForRest;
  std::optional<schedules::File> file =
      schedules::getDefault(request.target->name);
  if (!file)
    return nullptr;
  OwningOpRef<ModuleOp> script = sources.parse(getBuffer(*file));
  require(bool(script));
  scriptForRest =
      interpreter::link(std::move(script), getLibraries({}), sources);
  require(bool(scriptForRest));
  require(interpreter::setKnobs(
      *scriptForRest,
      interpreter::filterSettings(*scriptForRest, request.knobs)));
  return *scriptForRest;
}

func::FuncOp Compilation::getUnscheduledFunction() {
  if (!unscheduledFunction) {
    func::FuncOp function =
        interpreter::findFunction(*payload, request.function);
    require(bool(function));
    interpreter::isolateFunction(function);
    unscheduled = payload->clone();
    unscheduledFunction =
        unscheduled->lookupSymbol<func::FuncOp>(function.getName());
  }
  return unscheduledFunction;
}

StepChecker Compilation::createChecker(StepChecker::Scope scope) {
  if (!unscheduled)
    unscheduled = payload->clone();
  return {*payload, *unscheduled, scope};
}

void Compilation::runScript(ModuleOp script, StepChecker &checker,
                            ArrayRef<interpreter::StepObserver *> others) {
  prepareForScript(*payload, script);
  CrashWitness witness;
  interpreter::Tracer tracer(sources, llvm::errs());
  interpreter::Monitor monitor(*payload);
  Watchdog watchdog(monitor);
  SmallVector<interpreter::StepObserver *> observers = {&witness, &watchdog};
  if (request.traces)
    observers.push_back(&tracer);
  interpreter::IdleSteps idleSteps(sources, hadEmptyOps);
  interpreter::Guards guards;
  observers.append({&monitor, &idleSteps, &guards, &checker});
  llvm::copy_if(others, std::back_inserter(observers),
                [](interpreter::StepObserver *other) { return other; });
  require(interpreter::applySchedule(script, *payload, observers));
  Watchdog::stop();
  require(checker.finish());
  unjudgedStep = checker.getUnjudgedStep();
}

void Compilation::applySchedule(interpreter::StepObserver *observer,
                                StepChecker *checker) {
  if (!schedule)
    return;
  StepChecker ownChecker = createChecker(StepChecker::Scope::Doubted);
  checker = checker ? checker : &ownChecker;
  runScript(*schedule, *checker, observer);
  if (!request.target)
    return;
  require(interpreter::inlineCalls(*payload, request.function));
  require(interpreter::refuseForeignOps(*payload));

  // A script that makes its own `gpu.launch` has decided what runs where.
  if (!needsGpu(*payload) && hasLeftovers(*payload) && getScriptForRest()) {
    VariantKeeper keeper(*payload);
    runScript(getScriptForRest(), *checker, {&keeper, observer});
  }
}

std::string Compilation::printSchedule() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  interpreter::printScript(*schedule, sources, out);
  return text;
}

std::string Compilation::printPayload() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  getPayload().print(out);
  if (!text.ends_with('\n'))
    text += '\n';
  return text;
}

void Compilation::require(bool succeeded) const {
  if (errorCount != 0)
    throw Refused();
  if (!succeeded)
    throw std::logic_error("a part of the compiler failed, and gave no reason");
}

} // namespace heddle::driver
