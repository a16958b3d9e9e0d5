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
  std::uint32_t error = 0;
  std::string rule;
  std::string problem;  ///< That rule in words.
  Place place;

  static void fields(auto& self, auto& field) {
    field("count", self.count);
    field("cuda_error", self.error, {"0 for success"});
    field("rule", self.rule, {.description = "The id of the rule that is broken", .or_null = true});
    field("problem", self.problem, {.or_null = true});
    field.stored_inline(self.place);
    field.shown("where", self.place.where, {.or_null = true});
  }
};

struct WindowUse {
  L2Target target = L2Target::stream;
  AccessPolicyWindow window;  ///< Without its address.
  SettingUse use;

  std::string_view target_name() const {
    return target == L2Target::stream ? "stream" : target == L2Target::launch ? "launch" : "node";
  }

  static constexpr std::string_view class_name = "L2Window";
  static void fields(auto& self, auto& field) {
    field.stored("target", self.target);
    field.shown("target", self.target_name(), {.choices = {"stream", "launch", "node"}});
    field("num_bytes", self.window.num_bytes);
    field("hit_ratio", self.window.hit_ratio, {.least = std::nullopt, .or_null = true});
    field("hit_prop", self.window.hit_prop);
    field("miss_prop", self.window.miss_prop);
    SettingUse::fields(self.use, field);
  }
};

struct SetAsideUse {
  std::uint64_t requested_bytes = 0;
  std::optional<std::uint64_t> granted_bytes;
  SettingUse use;

  static constexpr std::string_view class_name = "L2SetAside";
  static void fields(auto& self, auto& field) {
    field("requested_bytes", self.requested_bytes);
    field("granted_bytes", self.granted_bytes);
    SettingUse::fields(self.use, field);
  }
};

struct ViewUse {
  ViewedResource resource = ViewedResource::unknown;
  ArrayShape array;
  ResourceView view;
  SettingUse use;

  static constexpr std::string_view class_name = "View";
  static void fields(auto& self, auto& field) {
    field("format", self.view.format);
    field("width", self.view.width);
    field("height", self.view.height);
    field("depth", self.view.depth);
    field("first_mipmap_level", self.view.first_mipmap_level);
    field("last_mipmap_level", self.view.last_mipmap_level);
    field("first_layer", self.view.first_layer);
    field("last_layer", self.view.last_layer);
    field.stored("resource", self.resource);
    const auto add_array = [&self](auto& array) {
      array("format", self.array.format);
      array("channels", self.array.channels);
      array("width", self.array.width);
      array("height", self.array.height);
      array("depth", self.array.depth);
      array("layers", self.array.layers);
      array("levels", self.array.levels);
      array("cubemap", self.array.cubemap);
    };
    field.group("array", "ViewedArray", add_array,
                {.is_present = self.resource == ViewedResource::array});
    SettingUse::fields(self.use, field);
  }
};

/// Each in the order of first use.
struct SettingUses {
  std::vector<WindowUse> windows;
  std::vector<SetAsideUse> set_asides;
  std::vector<ViewUse> views;

  static void fields(auto& self, auto& field) {
    field.table("l2_windows", "l2-window", self.windows);
    field.table("l2_set_asides", "l2-set-aside", self.set_asides);
    field.table("views", "view", self.views);
  }
};

}  // namespace gpuwhy
