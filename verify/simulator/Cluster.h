// The threads that run together, and the order that they run in.
//
// Each thread is a fiber that runs until it must wait. The scheduler always
// takes the first warp that can go on, as far as it can go, and lets
// asynchronous work complete only when no warp can. That is the order a
// kernel's author thinks least about, and it is the same on every run. Races
// are found whatever the order: see History.h.
//
// A target without clusters has clusters of one block.

#ifndef HEDDLE_VERIFY_SIMULATOR_CLUSTER_H
#define HEDDLE_VERIFY_SIMULATOR_CLUSTER_H

#include "verify/simulator/Fiber.h"
#include "verify/simulator/Instruction.h"
#include "verify/simulator/Launch.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstring>

namespace heddle::simulator {

class Cluster;
struct Meeting;

/// Who did something, and where.
struct Origin {
  /// "k.mlir:3:5: 'llvm.load' in block [1, 0, 0], thread [7, 0, 0] of 'k'".
  std::string describe() const;

  const Thread *thread;
  const Site *site;
};

/// The same words, for an access whose cluster may be gone.
std::string describeOrigin(const Launch &launch, const Access &access);

struct Block {
  bool hasExited() const { return liveThreads == 0; }

  Cluster &cluster;
  /// In the grid, and in the cluster.
  Dim3 id;
  int rank;
  std::span<Thread> threads;
  size_t liveThreads;
  std::vector<std::byte> shared;
  History history;
  /// The last access to `shared` from each thread of the other blocks.
  std::map<const Thread *, Access> visits = {};
};

class Thread {
public:
  Thread(Block &block, int index, Fiber &fiber);

  /// The thread whose fiber is running.
  static Thread &getCurrent() { return *current; }

  Origin getOrigin() const { return {this, site}; }
  Dim3 getId() const;
  /// Among the cluster's threads.
  int getPosition() const;

  /// Runs the instruction's model on the values in `frame`.
  void execute(const Instruction &instruction, std::byte *frame);

  /// The values of the instruction that the thread is in.
  const std::byte *getOperandBytes(int operand) const {
    return frame + instruction->offsets[operand];
  }
  std::byte *getResultBytes() const {
    return frame + instruction->offsets.end()[-2];
  }
  template <typename T>
  T getOperand(int operand) const {
    T value;
    std::memcpy(&value, getOperandBytes(operand), sizeof value);
    return value;
  }
  template <typename T>
  void setResult(T value) {
    std::memcpy(getResultBytes(), &value, sizeof value);
  }

  /// Lets other threads run until the condition holds. If it never will,
  /// `describe` gives the words that follow "waits for" in the error.
  void waitUntil(llvm::function_ref<bool()> condition,
                 llvm::function_ref<std::string()> describe);

  Block &block;
  Cluster &cluster;
  Fiber &fiber;
  /// In the block, and in the warp.
  const int index;
  const int lane;
  Timeline timeline;
  bool hasExited = false;
  /// PTX ISA: griddepcontrol.wait.
  bool hasAwaitedLastKernel = false;
  /// The op that it is in, or was in last.
  const Site *site = nullptr;
  /// The collective instruction that it waits at, if any. See Collective.h.
  const Meeting *meeting = nullptr;

private:
  friend class Cluster;

  static constinit thread_local Thread *current;

  const Instruction *instruction = nullptr;
  std::byte *frame = nullptr;
  llvm::function_ref<bool()> canResume;
  llvm::function_ref<std::string()> describeWait;
};

/// A piece of hardware with a state of its own, such as a copy engine. One
/// object serves a whole cluster.
class Unit {
public:
  virtual ~Unit() = default;

  /// No thread can go on. Completes one piece of work that a thread waits for,
  /// or returns false.
  virtual bool advance() { return false; }
  /// The block's last thread has exited.
  virtual void retire(const Block &) {}
};

class Cluster {
public:
  /// Takes a fiber for each thread.
  Cluster(const Launch &launch, int64_t position, std::span<Fiber> fibers);
  Cluster(const Cluster &) = delete;

  /// Until no thread can go on. Returns whether anything happened, and throws
  /// on a fault.
  bool run();
  bool hasExited() const;
  /// What the threads that are left wait for, a line at a time.
  std::string describeWaits() const;

  /// For hardware that keeps an order of its own. See Clock.h.
  Actor addActor();

  /// The cluster's unit of this type, which is made at its first use.
  template <typename T>
  T &getUnit() {
    static char key;
    for (auto &[unitKey, unit] : units)
      if (unitKey == &key)
        return static_cast<T &>(*unit);
    return static_cast<T &>(
        *units.emplace_back(&key, std::make_unique<T>()).second);
  }

  const Launch &launch;
  /// Among the clusters.
  const uint32_t position;
  const Dim3 id;
  /// By rank.
  std::vector<Block> blocks;
  /// Block after block.
  std::vector<Thread> threads;

private:
  /// Each returns whether anything happened.
  bool runFirstReadyWarp();
  bool runWarp(std::span<Thread> warp);
  bool runThread(Thread &thread);
  bool advanceUnits();

  /// The threads are the first.
  uint32_t actors;
  std::vector<std::pair<const void *, std::unique_ptr<Unit>>> units;
};

/// A unit with a `State` for each thread that uses it. One that needs an actor
/// is made from the cluster.
template <typename State>
class PerThread : public Unit {
public:
  State &get(const Thread &thread) {
    states.resize(thread.cluster.threads.size());
    std::unique_ptr<State> &state = states[thread.getPosition()];
    if (state)
      return *state;
    if constexpr (std::constructible_from<State, Cluster &>)
      state = std::make_unique<State>(thread.cluster);
    else
      state = std::make_unique<State>();
    return *state;
  }

protected:
  /// Null unless the thread has used the unit.
  State *find(const Thread &thread) {
    return states.empty() ? nullptr : states[thread.getPosition()].get();
  }

private:
  std::vector<std::unique_ptr<State>> states;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_CLUSTER_H
