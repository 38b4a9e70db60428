#include "verify/simulator/History.h"

#include "llvm/ADT/STLExtras.h"

namespace heddle::simulator {

History::History(Kind kind, size_t bytes)
    : kind(kind),
      defined(kind == Kind::Defined ? 0 : bytes / kCellBytes / kPageCells + 1),
      pages(bytes / kCellBytes / kPageCells + 1) {}

std::optional<Hazard> History::add(const Access &access, const Clock &start,
                                   size_t offset, size_t size) {
  std::optional<Hazard> unwritten;
  while (size > 0) {
    size_t first = offset % kCellBytes;
    size_t count = std::min(size, kCellBytes - first);
    auto bytes = static_cast<Bytes>(((1U << count) - 1) << first);
    if (isWatching)
      if (auto hazard = addToCell(offset / kCellBytes, {access, bytes}, start))
        return hazard;
    if (kind != Kind::Defined) {
      auto &page = defined[offset / kCellBytes / kPageCells];
      if (!page)
        page = std::make_unique<std::array<Bytes, kPageCells>>();
      Bytes &written = (*page)[offset / kCellBytes % kPageCells];
      if (access.use == Use::Write)
        written |= bytes;
      if (bytes & ~written)
        unwritten = {Hazard::Kind::Unwritten};
    }
    offset += count;
    size -= count;
  }
  return unwritten;
}

std::optional<Hazard> History::addToCell(size_t index, const Entry &entry,
                                         const Clock &start) {
  std::unique_ptr<Page> &page = pages[index / kPageCells];
  if (!page)
    page = std::make_unique<Page>();
  Cell &cell = (*page)[index % kPageCells];
  const Access &access = entry.access;

  auto races = [&](const Entry &old) {
    return (old.bytes & entry.bytes) && !start.covers(old.access.end) &&
           (access.path != Path::Atomic || old.access.path != Path::Atomic);
  };
  auto isUnfenced = [&](const Entry &old) {
    return (old.bytes & entry.bytes) && kind == Kind::Shared &&
           access.path == Path::Engine && old.access.path != Path::Engine &&
           !start.isFenced(old.access.end);
  };
  auto forgetCovered = [&](llvm::SmallVectorImpl<Entry> &entries) {
    for (Entry &old : entries)
      if ((old.bytes & entry.bytes) && start.covers(old.access.end) &&
          !isUnfenced(old) &&
          (access.path != Path::Atomic || old.access.path == Path::Atomic))
        old.bytes &= ~entry.bytes;
    llvm::erase_if(entries, [](const Entry &old) { return old.bytes == 0; });
  };

  // A race is reported before a missing fence.
  auto findHazard = [&](std::span<const Entry> entries) -> const Entry * {
    const Entry *unfenced = nullptr;
    for (const Entry &old : entries) {
      if (races(old))
        return &old;
      if (!unfenced && isUnfenced(old))
        unfenced = &old;
    }
    return unfenced;
  };

  const Entry *earlier = findHazard(cell.writes);
  if (!earlier && access.use == Use::Write)
    earlier = findHazard(cell.reads);
  if (earlier)
    return Hazard{races(*earlier) ? Hazard::Kind::Race : Hazard::Kind::Unfenced,
                  earlier->access};

  if (access.use == Use::Write) {
    forgetCovered(cell.reads);
    forgetCovered(cell.writes);
    cell.writes.push_back(entry);
    return std::nullopt;
  }

  // Hundreds of threads may read one cell, so the list is not searched on every
  // read, but only when it would have to grow.
  if (cell.reads.size() == cell.reads.capacity()) {
    forgetCovered(cell.reads);
    cell.reads.reserve(2 * cell.reads.size());
  }
  cell.reads.push_back(entry);
  return std::nullopt;
}

std::vector<int64_t> History::listWrites(size_t width) const {
  std::vector<int64_t> positions;
  for (auto [number, page] : llvm::enumerate(pages))
    for (size_t cell = 0; page && cell < kPageCells; ++cell) {
      Bytes written = 0;
      for (const Entry &write : (*page)[cell].writes)
        written |= write.bytes;
      size_t start = (number * kPageCells + cell) * kCellBytes;
      for (size_t byte = 0; byte < kCellBytes; byte += width)
        if (written >> byte & 1)
          positions.push_back((start + byte) / width);
    }
  return positions;
}

void History::endKernel() {
  for (std::unique_ptr<Page> &page : pages)
    page.reset();
  channels.clear();
  isWatching = true;
}

} // namespace heddle::simulator
