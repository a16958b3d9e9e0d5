#pragma once

#include "analysis/findings/diagnosis.hpp"

// What the findings on a busy GPU share.
namespace gpuwhy {

/// The kernels that have one kind of waste.
struct WastedWork {
  WasteKind kind = WasteKind::none;
  Cost cost;  ///< With their share of the time in which any kernel ran.
  CodeProfile::Time time;
  double saved = 0;           ///< The share of the run that the fix takes off the GPU, at best.
  double saved_launches = 0;  ///< The same for the idle time in which it waits for their launches.
  std::vector<std::pair<double, std::string>> modules;  ///< By share of their time, largest first.
  std::int64_t odd_side = 0;                            ///< That of the most time.
  bool has_bystanders = false;  ///< Kernels that are not to blame, and that the fix shortens too.

  /// " Most of it is in model.layers.*.mlp.", or nothing.
  std::string modules_text() const;
};

std::optional<WastedWork> wasted_work(const Summary& run, WasteKind kind);

/// Gives `finding` its place, its framework's advice, and the edits that the kernels' marks say.
Diagnosis diagnose_waste(const Summary& run, const WastedWork& work, Finding finding);

/// Leaves `left` of each kernel of this kind. With nothing left, its launch may go too.
void remove_waste(Graph& job, WasteKind kind, float Waste::*left, bool removes_launches = true);

}  // namespace gpuwhy
