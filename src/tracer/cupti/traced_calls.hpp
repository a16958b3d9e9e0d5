#pragma once

#include <string_view>
#include <vector>

#include "model/events.hpp"
#include "tracer/setting_arguments.hpp"
#include "tracer/stacks/launch_grid.hpp"
#include "vendor/cupti.hpp"

namespace gpuwhy {

/// The functions of one CUDA API that the tracer records, by the loaded CUPTI's own names.
class TracedCalls {
 public:
  /// The loaded library may know more functions than the header that this was compiled with.
  static constexpr CUpti_CallbackId beyond_any_id = 2 * CUPTI_DRIVER_TRACE_CBID_SIZE;

  struct Call {
    CUpti_CallbackId id = 0;
    CallKind kind = CallKind::other;
    std::string_view name;
    const SettingFunction* setting = nullptr;
    bool takes_gpu_memory = false;
    GridReader read_grid = nullptr;
  };

  TracedCalls(const Cupti& cupti, CUpti_CallbackDomain domain);

  bool exists(CUpti_CallbackId id) const { return id < calls_.size() && calls_[id].id != 0; }

  /// For one that exists.
  const Call& operator[](CUpti_CallbackId id) const { return calls_[id]; }

  /// Null for a function that is not recorded.
  const Call* find(CUpti_CallbackId id) const {
    return id < calls_.size() && calls_[id].kind != CallKind::other ? &calls_[id] : nullptr;
  }

  /// Null for a function that can neither set an L2 policy nor make a view.
  const SettingFunction* setting(CUpti_CallbackId id) const {
    return id < calls_.size() ? calls_[id].setting : nullptr;
  }

 private:
  std::vector<Call> calls_;
};

}  // namespace gpuwhy
