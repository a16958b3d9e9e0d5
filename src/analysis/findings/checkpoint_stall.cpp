#include "analysis/findings/recurring_stall.hpp"
#include "analysis/findings/transfers.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_checkpoint_stall(const Summary& run) {
  Cost saves = run.profile.idle[IdleCause::checkpoint];
  const bool has_copies = copies_are_of_saves(run);
  if (has_copies) {
    saves.ns +=
        run.profile[CostKind::pageable_transfer].ns + run.profile.idle[IdleCause::pageable_copy].ns;
  }
  constexpr double left = 0.1;
  std::optional<Diagnosis> found =
      diagnose_stalls(run, IdleCause::checkpoint, saves,
                      {"checkpoint-stall", "Saving checkpoints stops the GPU", run.place_of(saves),
                       "", "Save less often, or in the background."},
                      "save", left);
  if (!found || !found->least || !has_copies) return found;
  const auto with_copies = [](Edit rest, double factor) {
    return [=, rest = std::move(rest)](Graph& job) {
      rest(job);
      job.scale(factor, [](const Node& node) { return node.kind == CostKind::pageable_transfer; });
    };
  };
  found->least = with_copies(found->least, left);
  found->most = with_copies(found->most, 0);
  return found;
}

}  // namespace gpuwhy
