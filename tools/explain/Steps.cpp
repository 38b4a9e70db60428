#include "tools/explain/Steps.h"

#include "interpreter/Link.h"

using namespace mlir;
using heddle::interpreter::Step;
namespace json = llvm::json;

namespace heddle::explain {

StepRecorder::StepRecorder(ModuleOp payload, interpreter::Sources &sources,
                           Listing &listing)
    : payload(payload), sources(sources), listing(listing),
      handles(sources, payloads) {
  lastPayload = payloads.update(payload);
}

json::Object StepRecorder::describe(const Step &step) {
  json::Array callees;
  for (SymbolRefAttr callee : interpreter::getCallees(step.op))
    callees.push_back(toText(callee.getLeafReference()));
  return json::Object{{"op", toText(step.op->getName().getStringRef())},
                      {"callees", std::move(callees)},
                      {"place", listing.getPlace(step.op->getLoc(), sources)},
                      {"depth", int64_t(step.callers.size())}};
}

void StepRecorder::unwindTo(ArrayRef<Operation *> callers) {
  while (!running.empty() &&
         !llvm::is_contained(callers, records[running.back()].op))
    running.pop_back();
}

StepRecorder::Tally &StepRecorder::getTally(const Step &step) {
  unwindTo(step.callers);
  Record &caller = records[running.back()];
  std::vector<Operation *> path = step.callers.vec();
  path.push_back(step.op);
  auto [entry, isNew] =
      caller.positions.try_emplace(path, caller.tallies.size());
  if (isNew)
    caller.tallies.push_back({describe(step)});
  return caller.tallies[entry->second];
}

LogicalResult StepRecorder::beforeStep(const Step &step) {
  if (step.isInMatcher) {
    Tally &tally = getTally(step);
    ++tally.tried;
    tally.entry["handles"] = handles.describeOperands(step);
    return success();
  }
  unwindTo(step.callers);
  json::Object entry = describe(step);
  entry["payloadBefore"] = lastPayload = payloads.update(payload);
  lastHandles = handles.enter(step, std::ssize(records));
  entry["before"] = json::Array(lastHandles);
  running.push_back(records.size());
  records.push_back({step.op, std::move(entry)});
  return success();
}

LogicalResult StepRecorder::afterStep(const Step &step) {
  if (step.isInMatcher) {
    ++getTally(step).passed;
    return success();
  }
  unwindTo(step.op);
  json::Object &entry = records[running.back()].entry;
  running.pop_back();
  entry["payloadAfter"] = lastPayload = payloads.update(payload);
  lastHandles = handles.leave(step);
  entry["after"] = json::Array(lastHandles);
  // Of the handles before it, only the operands are still of interest.
  entry["before"] = json::Array(llvm::make_filter_range(
      *entry.getArray("before"), [](const json::Value &handle) {
        return handle.getAsObject()->getBoolean("isOperand") == true;
      }));
  return success();
}

void StepRecorder::noteFailure(json::Value place) {
  auto isThere = [&](size_t position) {
    return *records[position].entry.get("place") == place;
  };
  if (place.getAsNull() || llvm::any_of(running, isThere))
    return;
  for (json::Value &handle : lastHandles)
    for (const char *role : {"isOperand", "isResult"})
      (*handle.getAsObject())[role] = false;
  records.push_back(
      {nullptr, json::Object{{"op", ""},
                             {"callees", json::Array()},
                             {"place", std::move(place)},
                             {"depth", std::ssize(running)},
                             {"payloadBefore", lastPayload},
                             {"before", json::Array(lastHandles)}}});
}

void StepRecorder::addTo(json::Object &report) const {
  json::Array steps;
  for (const Record &record : records) {
    json::Array matchers;
    for (Tally tally : record.tallies) {
      tally.entry["tried"] = tally.tried;
      tally.entry["passed"] = tally.passed;
      matchers.push_back(std::move(tally.entry));
    }
    json::Object entry = record.entry;
    entry["matchers"] = std::move(matchers);
    steps.push_back(std::move(entry));
  }
  report["steps"] = std::move(steps);
  payloads.addTo(report);
}

} // namespace heddle::explain
