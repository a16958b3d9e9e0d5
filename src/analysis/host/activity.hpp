#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/catalog.hpp"

namespace gpuwhy {

/// What a host thread was doing outside CUDA. Those from `fetching` on hold for everything that
/// they call, and a later one overrides an earlier one.
enum class Activity : std::uint8_t {
  other,
  framework,     ///< A GPU framework's own code, on its way to the next launch.
  backward,      ///< Waiting for PyTorch's autograd thread.
  idle_in_pool,  ///< A thread pool's thread without a task.
  waiting,       ///< For a request, for the user, or until the next item is due.
  fetching,      ///< Looks like reading input, which an upload must confirm.
  dequeuing,     ///< The same, from a queue.
  logging,
  importing,
  collective,
  checkpoint,
  loader,
  collecting,  ///< Python's garbage.
  compiling,
};

/// The activity of something that does `inner` and was called from `outer`.
constexpr Activity nested(Activity outer, Activity inner) {
  // A collection within a save or an import is part of that.
  if (inner == Activity::collecting &&
      (outer == Activity::checkpoint || outer == Activity::importing))
    return outer;
  // A function named for reading may read a request.
  if (inner == Activity::waiting && outer == Activity::fetching) return inner;
  return outer >= Activity::fetching && outer > inner ? outer : inner;
}

/// Whether a file is part of an optimizer or of the backward pass.
bool is_training_code(std::string_view file);

/// By its stacks. A training job's pace is never set from outside.
bool trains(const Catalog& catalog);

bool is_under_backward(StackId stack, const Catalog& catalog);

/// Whether a logger's frame may be waiting for the GPU, which is then not idle.
bool reads_back(const StackFrame& frame, const Catalog& catalog);

/// Whether it is a framework's evaluation loop, or a function that its user named for one.
bool evaluates(const StackFrame& frame, const Catalog& catalog);

Activity frame_activity(const StackFrame& frame, const Catalog& catalog);

/// The activity of each of the catalog's stacks.
std::vector<Activity> stack_activities(const Catalog& catalog);

/// A thread that waits for a task from the main thread waits for whatever that one does.
inline StackId stack_to_blame(StackId own, StackId main, std::span<const Activity> activities) {
  const bool waits_for_main =
      activities[own] == Activity::idle_in_pool ||
      (activities[own] == Activity::dequeuing && activities[main] == Activity::waiting);
  return waits_for_main && main != 0 ? main : own;
}

Activity range_activity(std::string_view name, RangeKind kind);

/// A range's name without the serial numbers that PyTorch appends.
std::string_view range_family(std::string_view name);

}  // namespace gpuwhy
