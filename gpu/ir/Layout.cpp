#include "gpu/ir/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <set>

using namespace mlir;

namespace heddle::tile {

static Digits simplify(ArrayRef<Digit> digits) {
  Digits result;
  for (Digit digit : digits) {
    if (digit.size == 1)
      continue;
    if (digit.stride == 0)
      digit.dim = kRows;
    if (!result.empty() && result.back().dim == digit.dim &&
        result.back().size * result.back().stride == digit.stride)
      result.back().size *= digit.size;
    else
      result.push_back(digit);
  }
  return result;
}

static int64_t countValues(ArrayRef<Digit> digits) {
  int64_t count = 1;
  for (const Digit &digit : digits)
    count *= digit.size;
  return count;
}

Layout::Layout(ArrayRef<Digit> element, ArrayRef<Digit> thread)
    : element(simplify(element)), thread(simplify(thread)) {
  if (!this->thread.empty() && this->thread.back().stride == 0)
    this->thread.pop_back();
}

Layout Layout::getBlocked(Coord shape, Coord threads, int minor, int64_t run) {
  int major = 1 - minor;
  int64_t span = threads[minor] * run;
  return Layout({{run, minor, 1},
                 {shape[minor] / span, minor, span},
                 {shape[major] / threads[major], major, threads[major]}},
                {{threads[minor], minor, run}, {threads[major], major, 1}});
}

Layout Layout::spread(Coord shape, int minor, int64_t run, int64_t maxThreads,
                      int64_t maxAlongMinor) {
  int major = 1 - minor;
  Coord best = {1, 1};
  for (int64_t across = std::min(maxAlongMinor, maxThreads); across > 0;
       --across) {
    if (shape[minor] / run % across)
      continue;
    int64_t down = std::min(shape[major], maxThreads / across);
    while (shape[major] % down)
      --down;
    if (across * down > best[0] * best[1]) {
      best[minor] = across;
      best[major] = down;
    }
  }
  return getBlocked(shape, best, minor, run);
}

int64_t Layout::getElementCount() const { return countValues(element); }
int64_t Layout::getThreadCount() const { return countValues(thread); }

Coord Layout::getShape() const {
  Coord shape = {1, 1};
  for (const Digit &digit : llvm::concat<const Digit>(element, thread))
    if (digit.stride != 0)
      shape[digit.dim] *= digit.size;
  return shape;
}

bool Layout::coversItsShape() const {
  Digits digits = element;
  llvm::copy_if(thread, std::back_inserter(digits),
                [](const Digit &digit) { return digit.stride != 0; });
  llvm::sort(digits, [](const Digit &lhs, const Digit &rhs) {
    return lhs.stride < rhs.stride;
  });
  Coord covered = {1, 1};
  for (const Digit &digit : digits) {
    if (digit.size < 1 || (digit.dim != kRows && digit.dim != kColumns) ||
        digit.stride != covered[digit.dim])
      return false;
    covered[digit.dim] *= digit.size;
  }
  return true;
}

Coord Layout::getElementOffset(int64_t index) const {
  Coord offset = {0, 0};
  for (const Digit &digit : element) {
    offset[digit.dim] += index % digit.size * digit.stride;
    index /= digit.size;
  }
  return offset;
}

AffineExpr Layout::getThreadOrigin(AffineExpr threadId, int dim) const {
  AffineExpr origin = threadId * 0;
  int64_t below = 1;
  for (const Digit &digit : thread) {
    if (digit.dim == dim)
      origin = origin + threadId.floorDiv(below) % digit.size * digit.stride;
    below *= digit.size;
  }
  return origin;
}

AffineExpr Layout::getReplica(AffineExpr threadId) const {
  AffineExpr replica = threadId.floorDiv(getThreadCount());
  int64_t below = 1;
  for (const Digit &digit : thread) {
    if (digit.stride == 0)
      replica = replica + threadId.floorDiv(below) % digit.size;
    below *= digit.size;
  }
  return replica;
}

int64_t Layout::getRunLength(int dim) const {
  if (element.empty() || element[0].dim != dim || element[0].stride != 1)
    return 1;
  return element[0].size;
}

bool Layout::isBanded(int dim, int64_t lanes) const {
  auto digits = splitDigits(thread, lanes);
  if (!digits)
    return false;
  Layout band(element, digits->first);
  return band.coversItsShape() &&
         band.stack(dim, getThreadCount() / lanes) == *this;
}

Layout Layout::stack(int dim, int64_t count) const {
  Digits threads = thread;
  threads.push_back({count, dim, getShape()[dim]});
  return Layout(element, threads);
}

std::optional<Layout> Layout::takeFront(int dim, int64_t size) const {
  Digits kept = element;
  for (Digit &digit : kept)
    if (digit.dim == dim)
      digit.size = std::clamp<int64_t>(size / digit.stride, 1, digit.size);
  Layout front(kept, thread);
  if (!front.coversItsShape() || front.getShape()[dim] != size ||
      getShape()[dim] % size != 0)
    return std::nullopt;
  return front;
}

Layout Layout::replaceDim(int dim, int64_t size, bool runsAlongDim) const {
  Digits elements = element, threads = thread;
  llvm::erase_if(elements, [&](Digit digit) { return digit.dim == dim; });
  elements.insert(runsAlongDim ? elements.begin() : elements.end(),
                  {size, dim, 1});
  for (Digit &digit : threads)
    if (digit.dim == dim)
      digit.stride = 0;
  return Layout(elements, threads);
}

Layout Layout::collapseTo(Coord shape) const {
  Layout layout = *this;
  for (int dim : {kRows, kColumns})
    if (shape[dim] == 1)
      layout = layout.replaceDim(dim, 1, /*runsAlongDim=*/false);
  return layout;
}

Layout Layout::reduceInWarps(int dim, int64_t lanes,
                             SmallVectorImpl<int64_t> *masks) const {
  Digits threads;
  int64_t below = 1, left = 1;
  for (Digit digit : thread) {
    if (digit.dim == dim && digit.stride != 0) {
      for (; llvm::isPowerOf2_64(below) && below < lanes && digit.size % 2 == 0;
           below *= 2, digit.size /= 2) {
        threads.push_back({2, dim, 0});
        if (masks)
          masks->push_back(below);
      }
      digit.stride = std::exchange(left, left * digit.size);
    }
    threads.push_back(digit);
    below *= digit.size;
  }
  return Layout(replaceDim(dim, 1, /*runsAlongDim=*/false).element, threads);
}

bool Layout::holds(const Layout &part, Coord origin) const {
  std::set<Coord> offsets;
  for (int64_t i = 0; i < getElementCount(); ++i)
    offsets.insert(getElementOffset(i));
  return thread == part.thread &&
         llvm::all_of(llvm::seq(part.getElementCount()), [&](int64_t i) {
           Coord offset = part.getElementOffset(i);
           return offsets.contains({origin[kRows] + offset[kRows],
                                    origin[kColumns] + offset[kColumns]});
         });
}

llvm::hash_code hash_value(const Layout &layout) {
  llvm::hash_code hash = llvm::hash_value(layout.element.size());
  for (Digit digit : llvm::concat<const Digit>(layout.element, layout.thread))
    hash = llvm::hash_combine(hash, digit.size, digit.dim, digit.stride);
  return hash;
}

std::optional<std::pair<Digits, Digits>> splitDigits(ArrayRef<Digit> digits,
                                                     int64_t count) {
  Digits low, high;
  for (const Digit &digit : digits) {
    int64_t taken = std::min(count, digit.size);
    if (count % taken || digit.size % taken)
      return std::nullopt;
    count /= taken;
    low.push_back({taken, digit.dim, digit.stride});
    high.push_back({digit.size / taken, digit.dim, digit.stride * taken});
  }
  if (count != 1)
    return std::nullopt;
  return std::pair(simplify(low), simplify(high));
}

} // namespace heddle::tile
