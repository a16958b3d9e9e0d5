#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/limits.hpp"
#include "analysis/findings/transfers.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// With a plan for the shape, these operators take microseconds.
bool builds_attention_plans(const Cost& work, const Catalog& catalog) {
  double ns = 0;
  for (const auto& [range, weight] : work.blame.ranges()) {
    if (catalog.names[range].starts_with("aten::_cudnn_attention")) ns += weight;
  }
  return ns > work.ns / 2;
}

const char* fix_for(const Summary& run, const Cost& work) {
  if (builds_attention_plans(work, run.code.catalog())) {
    return "cuDNN builds an attention plan for each new shape. Pad the sequences to a few lengths, "
           "or call torch.backends.cuda.enable_cudnn_sdp(False).";
  }
  return lacks_gpu_memory(run) ? "Do this work on another thread, or less often."
                               : "Do this work on the GPU, on another thread, or less often.";
}

}  // namespace

std::optional<Diagnosis> find_host_work(const Summary& run) {
  if (is_stragglers(run, IdleCause::host_work)) return std::nullopt;
  const Cost& work = run.profile.idle[IdleCause::host_work];
  // The gain is that of one place, so the others are named too.
  const auto places = work.blame.shares(run.code.catalog());
  const double named = places.size() > 1 && places[0].first < 0.8 ? places[0].first : 1;
  std::string spread;
  for (const auto& [share, name] : places | std::views::take(named < 1 ? 3 : 0)) {
    spread += fmt::format("{} {} in {}", spread.empty() ? " Of that," : ",", format_percent(share),
                          shorten(name, 40));
  }
  return Diagnosis{
      {"host-work", "The GPU waits while the CPU works", run.place_of(work),
       fmt::format("Idle {}, in {} outside CUDA.{}",
                   time_lost(run.profile, work, work.recurring_ns()),
                   how_often(work, work.count, "pause"), spread.empty() ? "" : spread + "."),
       fix_for(run, work)},
      {IdleCause::host_work},
      run.profile.share(work.recurring_ns()),
      // The function that the finding names gets four times as fast.
      [=](Graph& job) { job.scale(1 - named + named / 4, IdleCause::host_work); },
      // Work that moves to the GPU takes its copies and waits with it.
      [=](Graph& job) {
        job.scale(1 - named, IdleCause::host_work);
        if (named < 1) return;
        job.drop_waits(IdleCause::sync);
        warm_all_launches(job);
        overlap_transfers(
            job, [](const Node& node) { return node.kind == CostKind::pageable_transfer; });
      }};
}

}  // namespace gpuwhy
