#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/place.hpp"
#include "model/settings.hpp"

// What a report says of a job's L2 policies and resource views.
namespace gpuwhy {

/// Calls with equal arguments, addresses aside, and an equal result.
struct SettingUse {
  std::uint64_t count = 0;
  std::uint32_t error = 0;  ///< CUDA's result.
  std::string rule;         ///< The id of the rule that they break, if any.
  std::string problem;      ///< That rule in words.
  Place place;
};

struct WindowUse {
  L2Target target = L2Target::stream;
  AccessPolicyWindow window;  ///< Without its address.
  SettingUse use;
};

struct SetAsideUse {
  std::uint64_t requested_bytes = 0;
  std::optional<std::uint64_t> granted_bytes;
  SettingUse use;
};

struct ViewUse {
  ViewedResource resource = ViewedResource::unknown;
  ArrayShape array;
  ResourceView view;
  SettingUse use;
};

/// Each in the order of first use.
struct SettingUses {
  std::vector<WindowUse> windows;
  std::vector<SetAsideUse> set_asides;
  std::vector<ViewUse> views;
};

}  // namespace gpuwhy
