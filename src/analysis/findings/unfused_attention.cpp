#include <fmt/format.h>

#include "analysis/findings/wasted_work.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_unfused_attention(const Summary& run) {
  const std::optional<WastedWork> work = wasted_work(run, WasteKind::attention);
  if (!work) return std::nullopt;
  return diagnose_waste(
      run, *work,
      {.id = "unfused-attention",
       .title = "Attention writes all its scores to memory",
       .evidence =
           fmt::format("Its products, softmax and masks are separate kernels, which take {}.{}",
                       time_lost(run.profile, work->cost, work->cost.ns), work->modules_text()),
       .fix = "Use a fused attention kernel, such as FlashAttention or cuDNN's. Results change by "
              "rounding."});
}

}  // namespace gpuwhy
