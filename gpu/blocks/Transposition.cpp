#include "gpu/blocks/Transposition.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace heddle::tile {

/// 32 banks of four bytes.
static constexpr int64_t kAllBanksBytes = 128;

Layout planTransposition(const SharedLayout &buffer, int64_t run,
                         int64_t threads) {
  int written = buffer.minor, loaded = 1 - written;
  Coord block, blocks;
  block[loaded] = std::gcd(run, buffer.shape[loaded]);
  block[written] =
      std::gcd(kChunkBytes / buffer.elementBytes, buffer.shape[written]);
  // Smaller blocks, rather than idle threads.
  int64_t share = std::max<int64_t>(
      buffer.shape[kRows] * buffer.shape[kColumns] / threads, 1);
  while (block[loaded] * block[written] > share)
    block[block[loaded] > block[written] ? loaded : written] /= 2;
  for (int dim : {kRows, kColumns})
    blocks[dim] = buffer.shape[dim] / block[dim];

  // The swizzle already keeps consecutive runs in different banks.
  Layout grid = block[loaded] == 1
                    ? Layout::spread(blocks, loaded, 1, threads, threads)
                    : Layout::spread(blocks, written, 1, threads,
                                     kAllBanksBytes / buffer.elementBytes /
                                         block[written]);
  Digits ofElement = {{block[loaded], loaded, 1}, {block[written], written, 1}};
  Digits ofThread;
  for (Digit digit : grid.getElementDigits())
    ofElement.push_back(
        {digit.size, digit.dim, digit.stride * block[digit.dim]});
  for (Digit digit : grid.getThreadDigits())
    ofThread.push_back(
        {digit.size, digit.dim, digit.stride * block[digit.dim]});
  return Layout(ofElement, ofThread);
}

Layout putRunsFirst(const Layout &layout, int dim) {
  Digits digits(layout.getElementDigits());
  Digit *run = llvm::find_if(digits, [&](const Digit &digit) {
    return digit.dim == dim && digit.stride == 1;
  });
  if (run != digits.end())
    std::rotate(digits.begin(), run, run + 1);
  return Layout(digits, layout.getThreadDigits());
}

} // namespace heddle::tile
