#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fake_nvml {

using Rows = std::vector<std::vector<std::uint64_t>>;

/// Aborts, saying what the caller did wrong, unless `condition` holds.
void require(bool condition, const char* rule);

nvmlDevice_t handle_of(unsigned gpu, std::optional<unsigned> mig_slot = {});

/// Changes the count of nvmlInit calls that are still to be shut down, and returns it.
int change_init_count(int change);

/// One call into the fake: checks and logs it, hangs if told to, and knows the scenario.
class Call {
 public:
  explicit Call(const char* function, std::optional<unsigned> gpu = {}, bool needs_init = true);
  Call(const char* function, nvmlDevice_t device);

  /// The code that the scenario wants returned.
  nvmlReturn_t result() const { return result_; }

  unsigned gpu() const { return gpu_.value_or(0); }
  std::optional<unsigned> mig_slot() const { return mig_slot_; }

  std::string text(const std::string& key, const std::string& otherwise = "") const;
  std::uint64_t number(const std::string& key, std::uint64_t otherwise) const;
  Rows rows(const std::string& key) const;

  /// Stores `value` unless the call is to fail.
  template <class Target, class Value>
  nvmlReturn_t answer(Target* target, const Value& value) const {
    require(target != nullptr, "an output pointer is null");
    if (result_ == NVML_SUCCESS) *target = static_cast<Target>(value);
    return result_;
  }

  nvmlReturn_t answer_text(char* buffer, unsigned size, const std::string& value) const;

 private:
  std::map<std::string, std::string> scenario_;
  std::optional<unsigned> gpu_;
  std::optional<unsigned> mig_slot_;
  nvmlReturn_t result_ = NVML_SUCCESS;
};

}  // namespace fake_nvml
