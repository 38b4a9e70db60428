#include "tools/explain/Stores.h"

#include "tools/explain/Text.h"

#include <algorithm>

namespace json = llvm::json;

namespace heddle::explain {

std::vector<int64_t> StoreMap::getCoordinates(int64_t position) const {
  int64_t rest = position - layout->offset;
  std::vector<int64_t> at(layout->shape.size());
  for (size_t dim : order) {
    at[dim] = rest / layout->strides[dim];
    rest %= layout->strides[dim];
  }
  return at;
}

void StoreMap::add(const simulator::Touch &touch) {
  if (!touch.isWrite || touch.buffer < 0 || (layout && touch.buffer != buffer))
    return;
  if (!layout) {
    buffer = touch.buffer;
    layout.emplace(manifest.buffers[buffer], bindings);
    while (layout->shape.size() < 2) {
      layout->shape.insert(layout->shape.begin(), 1);
      layout->strides.insert(layout->strides.begin(), 0);
    }
    for (size_t dim = 0; dim < layout->shape.size(); ++dim)
      if (layout->shape[dim] > 1 && layout->strides[dim] != 0)
        order.push_back(dim);
    std::ranges::sort(order, std::greater(),
                      [&](size_t dim) { return layout->strides[dim]; });
  }
  auto getPosition = [&](int64_t byte) {
    return byte * layout->packing / runtime::getByteWidth(layout->type);
  };
  int64_t end = getPosition(touch.offset + touch.bytes);
  if (layout->packing > 1)
    end = std::min(end, runtime::countElements(layout->shape));
  for (int64_t position = getPosition(touch.offset); position < end;
       ++position) {
    std::vector<int64_t> batch = getCoordinates(position);
    Coord at = {batch.end()[-2], batch.back()};
    batch.resize(batch.size() - 2);
    Box &box = boxes.try_emplace(touch.block, Box{batch, at, at}).first->second;
    for (size_t dim : {0, 1}) {
      box.first[dim] = std::min(box.first[dim], at[dim]);
      box.last[dim] = std::max(box.last[dim], at[dim]);
    }
    if (boxes.size() == 1 && batch == box.batch)
      holders[at] = touch.thread;
  }
}

void StoreMap::dropLastBlock() {
  if (!boxes.empty())
    boxes.erase(std::prev(boxes.end()));
}

StoreMap::Coord StoreMap::getTileShape() const {
  const Box &box = boxes.begin()->second;
  return {box.last[0] - box.first[0] + 1, box.last[1] - box.first[1] + 1};
}

json::Value StoreMap::describeTiles() const {
  if (boxes.empty())
    return nullptr;
  json::Array visits;
  for (const auto &[block, box] : boxes)
    visits.push_back(json::Array{block, 0, box.first[0], box.first[1], 0, 0,
                                 json::Array(box.batch)});
  return json::Object{
      {"result", toText(manifest.buffers[buffer].name)},
      {"size", json::Array{layout->shape.end()[-2], layout->shape.back()}},
      {"shape", json::Array(getTileShape())},
      {"product", nullptr},
      {"visits", std::move(visits)}};
}

json::Value StoreMap::describeLayouts() const {
  constexpr int64_t kMostElements = 1 << 17;
  json::Array layouts;
  if (boxes.empty())
    return layouts;
  Coord shape = getTileShape(), first = boxes.begin()->second.first;
  if (shape[0] * shape[1] > kMostElements)
    return layouts;
  std::vector<int> threads(shape[0] * shape[1], -1);
  for (auto [at, thread] : holders)
    threads[(at[0] - first[0]) * shape[1] + at[1] - first[1]] = thread;
  layouts.push_back(
      json::Object{{"name", toText("store " + manifest.buffers[buffer].name)},
                   {"shape", json::Array(shape)},
                   {"holders", threads}});
  return layouts;
}

} // namespace heddle::explain
