#include <fmt/format.h>

#include "analysis/findings/advice.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/limits.hpp"
#include "analysis/findings/transfers.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A loader's workers are sampled 50 times a second at first.
constexpr double least_worker_samples = 25;

/// 0 if batches are loaded in the job's own process, or the number is not known.
double workers_in_use(const Summary& run, const Cost& stall) {
  for (const std::string_view name : {"num_workers", "dataloader_num_workers"}) {
    if (const auto setting = setting_in_force(run, stall, name))
      return std::max(0.0, std::strtod(setting->value.c_str(), nullptr));
  }
  return 0;
}

void describe_workers(const Summary& run, Finding& finding) {
  const LoaderWorkers& workers = run.loader_workers;
  finding.evidence += fmt::format(
      " The loader's workers compute {} of the time, wait for storage or the network {}, and are "
      "idle {}.",
      format_percent(workers.computing / workers.all()),
      format_percent(workers.blocked / workers.all()),
      format_percent(workers.idle / workers.all()));
  if (2 * workers.idle > workers.all()) return;
  const Place place = run.place_of(workers.blame);
  finding.place.inside = place.inside;
  if (!place.source.empty())
    finding.evidence += fmt::format(" Most of it is at {}: {}", place.where, place.source);
}

}  // namespace

std::optional<Diagnosis> find_input_stall(const Summary& run) {
  if (is_stragglers(run, IdleCause::input)) return std::nullopt;
  const Cost& stall = run.profile.idle[IdleCause::input];
  const double lost = run.profile.share(stall.recurring_ns());
  Finding finding{
      "input-stall", "The GPU waits for input", run.place_of(stall),
      "Idle " + time_lost(run.profile, stall, stall.recurring_ns()),
      run.runs_python
          ? "Prepare batches ahead, in several processes, while the GPU works."
          : "Prepare the next input on another thread while the GPU works on this one."};
  const double cores = run.run.cpu_cores.value_or(0);
  const bool knows_cores = run.busy_cores && cores > 0;
  const bool is_cpu_full = knows_cores && *run.busy_cores >= 0.7 * cores;
  if (knows_cores)
    finding.evidence +=
        fmt::format(", while {:.1f} of {:g} CPU cores were busy", *run.busy_cores, cores);
  finding.evidence += ".";

  const double in_use = workers_in_use(run, stall);
  const LoaderWorkers& workers = run.loader_workers;
  const bool knows_workers = in_use > 0 && workers.all() >= least_worker_samples;
  if (knows_workers) describe_workers(run, finding);
  const bool are_idle = knows_workers && 2 * workers.idle > workers.all();
  const bool are_blocked = knows_workers && !are_idle && workers.blocked > workers.computing;

  // Workers load for the whole step, and the job's own process only for the stall. Enough of them
  // do that within the rest of the step, and one more evens out slow batches.
  const double rest = std::max(0.01, 1 - run.profile.share(stall.ns));
  const double needed = std::ceil((in_use > 0 ? in_use : lost) / rest) + 1;
  const double least_workers = 4 * std::max(1.0, in_use);
  const bool cores_limit = knows_cores && !is_cpu_full && !are_blocked;
  const double most_workers = !cores_limit    ? HUGE_VAL
                              : knows_workers ? std::max(in_use, cores)
                                              : std::max(4.0, cores);
  if (lacks_host_memory(run)) {
    finding.fix = "More workers need more memory, so decode and augment ahead of time.";
  } else if (is_cpu_full) {
    finding.fix =
        "The CPU is full: decode and augment ahead of time or on the GPU, or ask for more cores.";
  } else {
    const double advised = std::max(in_use + 1, std::min(needed, cores_limit ? cores : needed));
    if (are_idle)
      finding.fix =
          "More workers would not help. Keep them between epochs, and have them send less data.";
    advise(run, stall, finding, {.workers = are_idle ? 0 : int(advised)});
    if (const auto kind = setting_in_force(run, stall, "dataset_kind");
        in_use < 2 && kind && kind->value == "1") {
      finding.fix +=
          " Each worker repeats all of an IterableDataset, unless that splits its stream by "
          "get_worker_info().";
    }
    if (are_blocked) finding.fix += " Or copy the data to a local disk.";
  }
  const double busy_share = run.profile.share(run.profile.busy_ns());
  const auto load_with = [=](Graph& job, double count) {
    const double step_ns = job.replay();
    const double stall_ns = job.scale(0, IdleCause::input);
    const bool are_busy = in_use > 0 && !are_idle;
    if (2 * job.op_ns() >= busy_share * step_ns)
      return job.run_in_background((are_busy ? in_use * step_ns : stall_ns) / count);
    // This sample is little but one long wait, whose loading the other steps of the run hide.
    const double left =
        are_idle ? 1 / count : ((are_busy ? in_use : lost) / count - 1 + lost) / lost;
    job.run_in_background(std::lerp(job.replay(), step_ns, std::max(0.0, left)));
  };
  return Diagnosis{std::move(finding),
                   {IdleCause::input},
                   lost,
                   [=](Graph& job) { load_with(job, std::min(least_workers, most_workers)); },
                   [=](Graph& job) {
                     load_with(job, are_idle ? HUGE_VAL : most_workers);
                     warm_all_launches(job);
                     overlap_transfers(job, [](const Node& node) { return node.is_upload; });
                   }};
}

}  // namespace gpuwhy
