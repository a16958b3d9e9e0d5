#include <fmt/format.h>

#include "analysis/findings/wasted_work.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_layout_conversion(const Summary& run) {
  const std::optional<WastedWork> work = wasted_work(run, WasteKind::layout);
  if (!work) return std::nullopt;
  Diagnosis found = diagnose_waste(
      run, *work,
      {.id = "layout-conversion",
       .title = "Convolutions convert their tensors' layout",
       .evidence =
           fmt::format("Tensor cores need channels last (NHWC). Converting to it and back{} {}.",
                       work->has_bystanders ? ", and normalizing channels first, take" : " takes",
                       time_lost(run.profile, work->cost, work->cost.ns)),
       .fix = "Keep weights and activations in NHWC throughout. Results change by rounding."});
  // Channels first, a normalization has one block for each channel. Channels last, it fills the
  // GPU.
  found.most = [](Graph& job) {
    for (Node& node : job.nodes) {
      if (node.role == Node::op && node.waste.kind == WasteKind::layout)
        node.waste.hopeful_left = std::min(node.waste.hopeful_left, node.thread_share);
    }
    remove_waste(job, WasteKind::layout, &Waste::hopeful_left);
  };
  return found;
}

}  // namespace gpuwhy
