#pragma once

#include "model/setting_uses.hpp"
#include "render/report_tables.hpp"

namespace gpuwhy {

struct SettingTable {
  TableRows rows;
  std::string remark;  ///< Says how many rows were left out, if any.
};

/// The L2 policies and the resource views, refused calls first.
std::vector<SettingTable> setting_tables(const SettingUses& uses);

}  // namespace gpuwhy
