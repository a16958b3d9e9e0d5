#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/events.hpp"

namespace gpuwhy {

/// Numbers names from 1, so that each is sent once, in bounded memory. When the budget is spent,
/// "step 70001" becomes "step #"; when a further quarter is, every new name is "(other names)".
class NameTable {
 public:
  static constexpr std::size_t max_name_bytes = 16 << 10;

  explicit NameTable(std::size_t budget_bytes) : budget_{budget_bytes} {}

  NameId intern(std::string_view name);
  /// For a name that is no use unless exact. 0 for a new one once half of the budget is spent.
  NameId intern_if_room(std::string_view name) {
    return used_ < budget_ / 2 || ids_.contains(name) ? intern(name) : 0;
  }

  /// The names added since the last call, as payloads for the wire.
  std::vector<std::string> take_new();

  bool overflowed() const { return used_ >= budget_; }

 private:
  NameId add(std::string_view name);

  std::size_t budget_;
  std::size_t used_ = 0;
  std::size_t taken_ = 0;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, NameId> ids_;
};

}  // namespace gpuwhy
