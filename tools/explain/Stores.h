// The pictures of a script's own launch. It has no tile IR to read them from,
// so the simulator runs its first blocks, and their stores tell: a block's tile
// is the box around what it stores, and a thread holds what it stores.

#ifndef HEDDLE_TOOLS_EXPLAIN_STORES_H
#define HEDDLE_TOOLS_EXPLAIN_STORES_H

#include "runtime/bundle/Image.h"
#include "verify/simulator/Touch.h"

#include "llvm/Support/JSON.h"

namespace heddle::explain {

/// Follows the buffer that is written first.
class StoreMap {
public:
  StoreMap(const runtime::Manifest &manifest, const runtime::Bindings &bindings)
      : manifest(manifest), bindings(bindings) {}

  void add(const simulator::Touch &touch);
  /// The last block was stopped, and may have more to store.
  void dropLastBlock();

  /// As the functions of Pictures.h.
  llvm::json::Value describeTiles() const;
  llvm::json::Value describeLayouts() const;

private:
  using Coord = std::array<int64_t, 2>;
  struct Box {
    std::vector<int64_t> batch;
    Coord first, last;
  };

  /// With at least two dimensions.
  std::vector<int64_t> getCoordinates(int64_t position) const;
  Coord getTileShape() const;

  const runtime::Manifest &manifest;
  const runtime::Bindings &bindings;
  int buffer = -1;
  std::optional<runtime::ImageLayout> layout;
  /// Its dimensions, from that of the longest stride.
  std::vector<size_t> order;
  /// By block.
  std::map<int64_t, Box> boxes;
  /// The last thread to store each element, in the first block's first batch.
  std::map<Coord, int> holders;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_STORES_H
