#include "simulator/nvidia/CpAsync.h"

#include "runtime/Message.h"
#include "simulator/Memory.h"
#include "simulator/nvidia/AsyncGroups.h"

#include <unordered_map>

namespace heddle::simulator::nvidia {
namespace {

struct Copy {
  std::byte *destination;
  int size;
  std::array<std::byte, 16> bytes = {};
};

struct Copies : Unit {
  std::unordered_map<const Thread *, AsyncGroups<Copy>> ofThreads;
};

AsyncGroups<Copy> &getCopies(Thread &thread) {
  return thread.cluster.getUnit<Copies>().ofThreads[&thread];
}

} // namespace

Model modelAsyncCopy(int size) {
  return [=](Thread &thread) {
    auto sourceSize = thread.getOperand<int32_t>(2);
    if (sourceSize < 0 || sourceSize > size)
      runtime::fail("the source size must be from 0 to ", size, ", but is ",
                    sourceSize);
    Copy copy = {access(thread, Use::Write, Space::Shared,
                        thread.getOperand<Address>(0), size, size),
                 size};
    if (sourceSize > 0)
      std::memcpy(copy.bytes.data(),
                  access(thread, Use::Read, Space::Global,
                         thread.getOperand<Address>(1), sourceSize, size),
                  sourceSize);
    std::fill_n(copy.destination, size, kPoison);
    getCopies(thread).issue(copy);
  };
}

void commitAsyncCopies(Thread &thread) { getCopies(thread).commit(); }

Model modelAsyncCopyWait(int newest) {
  return [=](Thread &thread) {
    getCopies(thread).wait(newest, [](const Copy &copy) {
      std::memcpy(copy.destination, copy.bytes.data(), copy.size);
    });
  };
}

} // namespace heddle::simulator::nvidia
