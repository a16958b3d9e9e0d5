#include <fmt/format.h>

#include "analysis/findings/communication.hpp"

namespace gpuwhy {

std::optional<Diagnosis> find_pipeline_bubble(const Summary& run) {
  if (!is_pipeline(run)) return std::nullopt;
  const Cost& waits = run.profile[CostKind::point_to_point];
  return Diagnosis{
      {"pipeline-bubble", "Pipeline stages wait for each other", run.place_of(waits),
       fmt::format("Sends and receives take {} in which nothing is computed.",
                   time_lost(run.profile, waits, waits.ns)),
       "Split each batch into more micro-batches, interleave the stages, and give them equal "
       "work."},
      {CostKind::point_to_point},
      run.profile.share(waits.ns),
      // The bubble shrinks in proportion to the micro-batches: twice as many, or four times.
      [](Graph& job) { job.scale(0.5, CostKind::point_to_point); },
      [](Graph& job) { job.scale(0.25, CostKind::point_to_point); }};
}

}  // namespace gpuwhy
