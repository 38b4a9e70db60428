#include "verify/simulator/Cluster.h"

#include "support/Message.h"
#include "verify/simulator/Memory.h"

#include <algorithm>

namespace heddle::simulator {

using runtime::concat;
using runtime::fail;
using runtime::formatList;

static std::string describe(const Launch &launch, const Site &site,
                            const Dim3 &block, const Dim3 &thread) {
  return concat(site.location, ": '", site.opName, "' in block ",
                formatList(block), ", thread ", formatList(thread), " of '",
                launch.kernel.name, "'");
}

std::string Origin::describe() const {
  return simulator::describe(thread->cluster.launch, *site, thread->block.id,
                             thread->getId());
}

std::string describeOrigin(const Launch &launch, const Access &access) {
  int64_t blockSize = getVolume(launch.kernel.block);
  return describe(
      launch, *access.site,
      launch.getBlockId(access.end.actor.cluster, access.thread / blockSize),
      delinearize(access.thread % blockSize, launch.kernel.block));
}

constinit thread_local Thread *Thread::current = nullptr;

Thread::Thread(Block &block, int index, Fiber &fiber)
    : block(block), cluster(block.cluster), fiber(fiber), index(index),
      lane(index % cluster.launch.code.warpSize),
      timeline({cluster.position, static_cast<uint32_t>(getPosition())}) {}

int Thread::getPosition() const {
  return block.rank * getVolume(cluster.launch.kernel.block) + index;
}

Dim3 Thread::getId() const {
  return delinearize(index, cluster.launch.kernel.block);
}

void Thread::execute(const Instruction &instruction, std::byte *frame) {
  this->site = this->instruction = &instruction;
  this->frame = frame;
  instruction.model(*this);
}

void Thread::waitUntil(llvm::function_ref<bool()> condition,
                       llvm::function_ref<std::string()> describe) {
  if (condition())
    return;
  canResume = condition;
  describeWait = describe;
  fiber.suspend();
}

Cluster::Cluster(const Launch &launch, int64_t position,
                 std::span<Fiber> fibers)
    : launch(launch), position(position),
      id(delinearize(position, launch.getClusters())), actors(fibers.size()) {
  const runtime::Kernel &kernel = launch.kernel;
  size_t blockSize = getVolume(kernel.block);
  size_t sharedBytes = launch.code.staticSharedBytes + kernel.sharedBytes;
  // Blocks and threads point at each other, so neither may move.
  blocks.reserve(getVolume(kernel.cluster));
  threads.reserve(fibers.size());
  for (int rank = 0; rank < getVolume(kernel.cluster); ++rank) {
    blocks.push_back({.cluster = *this,
                      .id = launch.getBlockId(position, rank),
                      .rank = rank,
                      .threads = {},
                      .liveThreads = blockSize,
                      .shared = std::vector(sharedBytes, kPoison),
                      .history = {History::Kind::Shared, sharedBytes}});
    for (size_t index = 0; index < blockSize; ++index)
      threads.emplace_back(blocks.back(), index, fibers[threads.size()]);
    blocks.back().threads = std::span(threads).last(blockSize);
  }
}

Actor Cluster::addActor() { return {position, actors++}; }

bool Cluster::run() {
  bool hasRun = false;
  while (runFirstReadyWarp() || advanceUnits())
    hasRun = true;
  return hasRun;
}

bool Cluster::hasExited() const {
  return std::ranges::all_of(blocks, &Block::hasExited);
}

bool Cluster::runFirstReadyWarp() {
  for (Block &block : blocks)
    for (std::span<Thread> rest = block.threads; !rest.empty();) {
      size_t size = std::min<size_t>(launch.code.warpSize, rest.size());
      if (runWarp(rest.first(size)))
        return true;
      rest = rest.subspan(size);
    }
  return false;
}

bool Cluster::runThread(Thread &thread) {
  if (thread.hasExited || (thread.canResume && !thread.canResume()))
    return false;
  Thread::current = &thread;
  try {
    thread.hasExited = thread.fiber.resume();
  } catch (const runtime::Error &error) {
    fail(thread.getOrigin().describe(), ": ", error.what());
  }
  if (thread.hasExited && --thread.block.liveThreads == 0) {
    for (auto &[key, unit] : units)
      unit->retire(thread.block);
    checkVisitsAreOver(thread.block);
  }
  return true;
}

bool Cluster::runWarp(std::span<Thread> warp) {
  for (bool hasRun = false;; hasRun = true) {
    bool hasRunNow = false;
    for (Thread &thread : warp)
      hasRunNow |= runThread(thread);
    if (!hasRunNow)
      return hasRun;
  }
}

bool Cluster::advanceUnits() {
  return std::ranges::any_of(
      units, [](auto &entry) { return entry.second->advance(); });
}

std::string Cluster::describeWaits() const {
  // One line for the threads of a block that wait at one op.
  std::vector<std::pair<const Thread *, int>> groups;
  for (const Thread &thread : threads) {
    if (thread.hasExited)
      continue;
    auto group = std::ranges::find_if(groups, [&](const auto &other) {
      return &other.first->block == &thread.block &&
             other.first->site == thread.site;
    });
    if (group == groups.end())
      groups.emplace_back(&thread, 0);
    else
      ++group->second;
  }

  std::string message;
  for (auto [thread, others] : groups)
    message += concat("\n  ", thread->getOrigin().describe(),
                      others ? concat(" (and ", others, " more)") : "",
                      ": waits for ", thread->describeWait());
  return message;
}

} // namespace heddle::simulator
