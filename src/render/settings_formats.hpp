#pragma once

#include "model/setting_uses.hpp"
#include "render/json_writer.hpp"
#include "render/text_style.hpp"

namespace gpuwhy {

/// The fields `l2_windows`, `l2_set_asides` and `views`.
void write_settings(JsonWriter& json, const SettingUses& uses);

/// A table each of L2 policies and views, cut to the refused and the most used.
void print_settings(TextPage& page, const SettingUses& uses);

}  // namespace gpuwhy
