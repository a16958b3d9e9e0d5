#include "render/report/settings_formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/printed.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t most_setting_rows = 6;

std::string label_of(const WindowUse& listed) {
  const AccessPolicyWindow& window = listed.window;
  return fmt::format("{} window of {}, {:.3g} {}, rest {}", listed.target_name(),
                     format_bytes(window.num_bytes), window.hit_ratio, printed(window.hit_prop),
                     printed(window.miss_prop));
}

std::string label_of(const SetAsideUse& listed) {
  const bool differs = listed.granted_bytes && listed.granted_bytes != listed.requested_bytes;
  return "set-aside of " + format_bytes(listed.requested_bytes) +
         (differs ? ", granted " + format_bytes(listed.granted_bytes) : "");
}

std::string label_of(const ViewUse& listed) {
  const ResourceView& view = listed.view;
  std::string label = fmt::format("{} {}", printed(view.format), view.width);
  for (const std::size_t size : {view.height, view.depth}) {
    if (size != 0) label += fmt::format("×{}", size);
  }
  if (view.last_mipmap_level != 0) {
    label += fmt::format(", levels {}–{}", view.first_mipmap_level, view.last_mipmap_level);
  }
  if (view.last_layer != 0) {
    label += fmt::format(", layers {}–{}", view.first_layer, view.last_layer);
  }
  return label;
}

template <class... Use>
SettingTable table_of_uses(const char* heading, const std::vector<Use>&... lists) {
  std::vector<std::pair<std::string, const SettingUse*>> uses;
  const auto add = [&](const auto& list) {
    for (const auto& listed : list) uses.emplace_back(label_of(listed), &listed.use);
  };
  (add(lists), ...);
  const auto weight = [](const SettingUse* use) { return std::pair{use->error != 0, use->count}; };
  std::stable_sort(uses.begin(), uses.end(), [&](const auto& a, const auto& b) {
    return weight(a.second) > weight(b.second);
  });
  TableRows rows{{heading, "result", "calls"}};
  for (const auto& [label, use] : uses) {
    if (rows.size() > most_setting_rows) break;
    rows.push_back({label, use->error == 0 ? "ok" : fmt::format("error {}", use->error),
                    format_whole(use->count)});
  }
  if (uses.size() <= most_setting_rows) return {rows};
  return {rows, fmt::format("and {} more in JSON", uses.size() - most_setting_rows)};
}

}  // namespace

std::vector<SettingTable> setting_tables(const SettingUses& uses) {
  return {table_of_uses("L2 policies", uses.set_asides, uses.windows),
          table_of_uses("Resource views", uses.views)};
}

}  // namespace gpuwhy
