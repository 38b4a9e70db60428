// The accesses to a piece of memory that a later one may still race with.
//
// Two accesses race if they share a byte, one of them writes, they are not both
// atomic, and the first does not end before the second starts, in the sense of
// Clock.h. An access is forgotten only once another stands in for it, so that
// whatever would race with it races with that one too.

#ifndef HEDDLE_VERIFY_SIMULATOR_HISTORY_H
#define HEDDLE_VERIFY_SIMULATOR_HISTORY_H

#include "verify/simulator/Clock.h"

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>

namespace heddle::simulator {

struct Site;

enum class Use : uint8_t { Read, Write };

/// Engines that work on their own, such as TMA and wgmma, have another path to
/// shared memory (PTX ISA: "Async Proxy"). Only a fence orders them after the
/// threads' own loads and stores there.
enum class Path : uint8_t { Plain, Atomic, Engine };

struct Access {
  const Site *site;
  /// When it is certainly over.
  Moment end;
  /// Which of its cluster's threads made it, or had it made.
  uint16_t thread;
  Use use;
  Path path;
};

struct Hazard {
  enum class Kind { Race, Unfenced, Unwritten };

  Kind kind;
  /// Unless nothing was written.
  Access earlier = {};
};

class History {
public:
  enum class Kind { Shared, Undefined, Defined };

  History(Kind kind, size_t bytes);

  /// Checks an access that comes after all that `start` covers, and keeps it.
  std::optional<Hazard> add(const Access &access, const Clock &start,
                            size_t offset, size_t size);

  /// The positions of the elements, of `width` bytes each, that the present
  /// kernel has written, in order.
  std::vector<int64_t> listWrites(size_t width) const;
  /// Until the kernel ends, keeps only which bytes have a value.
  void stopWatching() { isWatching = false; }
  /// A kernel has ended, so all so far comes before all that follows.
  void endKernel();

  /// What has been released at each offset, by atomics.
  std::map<size_t, Clock> channels;

private:
  static constexpr size_t kCellBytes = 16, kPageCells = 256;
  /// A bit for each byte of a cell.
  using Bytes = uint16_t;

  struct Entry {
    Access access;
    Bytes bytes;
  };
  struct Cell {
    llvm::SmallVector<Entry, 0> reads, writes;
  };
  using Page = std::array<Cell, kPageCells>;

  std::optional<Hazard> addToCell(size_t index, const Entry &entry,
                                  const Clock &start);

  Kind kind;
  bool isWatching = true;
  /// Each is null until it is touched.
  std::vector<std::unique_ptr<std::array<Bytes, kPageCells>>> defined;
  std::vector<std::unique_ptr<Page>> pages;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_HISTORY_H
