// Asynchronous work that is committed in groups, and waited for by age.
// cp.async, bulk stores, wgmma and direct loads all work so.

#ifndef HEDDLE_VERIFY_SIMULATOR_ASYNCGROUPS_H
#define HEDDLE_VERIFY_SIMULATOR_ASYNCGROUPS_H

#include "verify/simulator/Clock.h"

#include <deque>
#include <utility>
#include <vector>

namespace heddle::simulator {

template <typename Work>
class AsyncGroups {
public:
  void issue(Work work) { groups.back().push_back(std::move(work)); }

  /// Closes a group of all that was issued since the last, even of nothing.
  void commit() {
    groups.emplace_back();
    ++committed;
  }

  /// The number of the group that new work joins, and of the last that a wait
  /// covers that lets the `newest` stay pending.
  Time getOpenGroup() const { return committed + 1; }
  Time getLastAwaited(size_t newest) const {
    return newest < committed ? committed - newest : 0;
  }

  /// Visits what such a wait covers.
  template <typename Visitor>
  void visitAwaited(size_t newest, Visitor visit) {
    for (size_t group = 0; group + newest + 1 < groups.size(); ++group)
      for (Work &work : groups[group])
        visit(work);
  }

  /// The same, and then forgets that work.
  template <typename Visitor>
  void wait(size_t newest, Visitor complete) {
    visitAwaited(newest, complete);
    while (newest + 1 < groups.size())
      groups.pop_front();
  }

private:
  /// Oldest first. The last is not committed yet.
  std::deque<std::vector<Work>> groups{1};
  Time committed = 0;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_ASYNCGROUPS_H
