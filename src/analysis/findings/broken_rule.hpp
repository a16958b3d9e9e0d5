#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "model/setting_uses.hpp"
#include "support/units.hpp"

namespace gpuwhy {

/// The uses that break a rule, the refused ones first.
class BrokenRules {
 public:
  template <class Use>
  void add(const std::vector<Use>& list) {
    for (const Use& listed : list) {
      const SettingUse& use = listed.use;
      if (use.rule.empty()) continue;
      calls_ += use.count;
      if (first_ == nullptr || (first_->error == 0 && use.error != 0)) first_ = &use;
    }
  }

  const SettingUse* first() const { return first_; }

  std::string evidence() const {
    const std::uint64_t others = calls_ - first_->count;
    return fmt::format(
        "{} broke the rule {}: {}.{}", format_count(first_->count, "call"), first_->rule,
        first_->problem,
        others == 0 ? ""
                    : fmt::format(" {} broke a rule too.", format_count(others, "other call")));
  }

 private:
  const SettingUse* first_ = nullptr;
  std::uint64_t calls_ = 0;
};

}  // namespace gpuwhy
