#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/catalog.hpp"

namespace gpuwhy {

/// What a host thread was doing outside CUDA. Those from `fetching` on hold for everything that
/// they call, and a later one overrides an earlier one.
enum class Activity : std::uint8_t {
  other,
  framework,  ///< A GPU framework's own code, on its way to the next launch.
  backward,   ///< Waiting for PyTorch's autograd thread.
  fetching,   ///< Looks like reading input, which an upload must confirm.
  importing,
  collective,
  loader,
  compiling,
};

/// The activity of something that does `inner` and was called from `outer`.
constexpr Activity nested(Activity outer, Activity inner) {
  return outer >= Activity::fetching && outer > inner ? outer : inner;
}

/// The activity of each of the catalog's stacks.
std::vector<Activity> stack_activities(const Catalog& catalog);

Activity range_activity(std::string_view name, RangeKind kind);

/// A range's name without the serial numbers that PyTorch appends.
std::string_view range_family(std::string_view name);

}  // namespace gpuwhy
