#include <fmt/format.h>

#include "analysis/findings/diagnosis.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_unused_gpus(const Summary& run) {
  // A short job may only have looked at its GPUs.
  const bool is_brief = run.gpus.empty() && (!run.end || run.end->wall < 5 * second);
  if (run.unused_gpus.empty() || is_brief) return std::nullopt;
  std::vector<int> indices;
  std::uint64_t held = 0;
  for (const UnusedGpu& unused : run.unused_gpus) {
    indices.push_back(unused.gpu.index.value_or(0));
    held += unused.held_bytes.value_or(0);
  }
  // Beyond one machine's GPUs, the same numbers come again and again.
  constexpr std::size_t most_named = 16;
  const std::string named = indices.size() > most_named
                                ? format_whole(indices.size())
                                : fmt::format("GPU {}", fmt::join(indices, ", "));
  return Diagnosis{
      {.id = "unused-gpu",
       .title = "The job has GPUs that it does not use",
       .evidence = fmt::format("Of its {}, it ran nothing on {}{}.",
                               format_count(run.gpus.size() + indices.size(), "GPU"), named,
                               held > 0 ? ", where it held " + format_bytes(held) : ""),
       .fix = "Ask for fewer GPUs, or start one process for each (torchrun --nproc-per-node)."}};
}

}  // namespace gpuwhy
