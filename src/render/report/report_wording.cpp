#include "render/report/report_wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "render/peak_memory.hpp"
#include "render/report/phase_tables.hpp"
#include "render/report/rank_groups.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// Figures for programs that read the text have two decimals, as in PerformanceStats.
std::string two_decimals(std::optional<double> value, double scale, std::string_view unit) {
  return value ? fmt::format("{:.2f}{}", *value * scale, unit) : "n/a";
}

HeadlineFigure utilization_figure(const Report& report) {
  const Headline& stats = report.stats;
  HeadlineFigure figure{"GPU Utilization", two_decimals(stats.gpu_utilization, 100, "%")};
  if (stats.utilization_is_traced) {
    figure.details.emplace_back(report.trace.estimated ? "estimated from the trace" : "traced");
    if (stats.nvml_utilization) {
      figure.details.push_back("NVML says " + format_percent(stats.nvml_utilization));
    }
  } else if (stats.gpu_utilization) {
    figure.details.emplace_back("from NVML");
  }
  if (const GpuActivity& activity = stats.activity; activity.sm_active) {
    figure.activity = {"SMs active " + format_percent(activity.sm_active),
                       "tensor cores " + format_percent(activity.tensor_active),
                       "DRAM " + format_percent(activity.dram_active)};
  }
  return figure;
}

HeadlineFigure memory_figure(const Report& report) {
  HeadlineFigure figure{"Memory Usage", two_decimals(report.stats.memory_usage, 100, "%")};
  if (report.stats.fullest_gpu) {
    const GpuReport& gpu = report.gpus[*report.stats.fullest_gpu];
    figure.details.push_back(fmt::format("peak {} of {}{}",
                                         format_bytes(gpu.counters.peak_memory_bytes),
                                         format_bytes(gpu.gpu.memory_total_bytes),
                                         gpu.counters.memory_is_devices ? ", whole device" : ""));
  } else if (const auto allocated = peak_allocated(report)) {
    figure.details.push_back(format_bytes(allocated) + " allocated at the peak");
  }
  return figure;
}

HeadlineFigure throughput_figure(const Report& report) {
  const Headline& stats = report.stats;
  HeadlineFigure figure{"Throughput",
                        two_decimals(stats.throughput, 1, " " + stats.throughput_unit)};
  if (report.steps) {
    const char* step = report.steps->kind == "micro-batch" ? " a micro-batch" : " a step";
    figure.details.push_back(format_seconds(report.steps->mean_s) + step);
  } else if (stats.throughput) {
    figure.details.emplace_back("no step repeats");
  }
  // A job without matrix work is not far from any limit for that.
  if (stats.mfu >= 0.001) {
    figure.details.push_back(
        fmt::format("MFU {}{}", stats.mfu_is_estimated ? "~" : "", format_percent(stats.mfu)));
    // Both ways of counting are in use.
    if (stats.mfu_without_masked && stats.mfu >= *stats.mfu_without_masked + 0.03)
      figure.details.back() +=
          fmt::format(" ({} causal)", format_percent(stats.mfu_without_masked));
  }
  if (stats.energy_j) figure.details.push_back(format_energy(stats.energy_j));
  return figure;
}

}  // namespace

std::string joined(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, " · "));
}

std::vector<std::string> run_facts(const Report& report) {
  std::vector<std::string> parts;
  if (const auto& range = report.time_range) {
    parts.push_back(
        fmt::format("from {} s to {} s", plain_decimal(range->from_s), plain_decimal(range->to_s)));
  } else if (report.wall_s) {
    parts.push_back(format_seconds(report.wall_s));
  }
  if (report.signal) {
    parts.push_back(fmt::format("killed by signal {}", *report.signal));
  } else if (report.exit_code) {
    parts.push_back(fmt::format("exit {}", *report.exit_code));
  }
  if (report.gpus.size() == 1) {
    const GpuDescription& gpu = report.gpus[0].gpu;
    parts.push_back((gpu.model.empty() ? "1 GPU" : gpu.model) +
                    (gpu.bus_id.empty() ? "" : " (" + gpu.bus_id + ")"));
  } else {
    parts.push_back(report.gpus.empty() ? "no GPU work seen"
                                        : format_count(report.gpus.size(), "GPU"));
  }
  return parts;
}

std::vector<HeadlineFigure> headline_figures(const Report& report) {
  return {utilization_figure(report), memory_figure(report), throughput_figure(report)};
}

std::string time_split_title(const Report& report) {
  constexpr const char* title = "Where the GPU's time went";
  if (!report.startup_s) return title;
  return fmt::format("{} (after {} of start-up)", title, format_seconds(report.startup_s));
}

std::vector<TimePart> largest_time_parts(const TimeSplit& time) {
  if (time.traced() <= 0) return {};
  std::vector<TimePart> parts = time_parts(time);
  std::stable_sort(parts.begin(), parts.end(),
                   [](const TimePart& a, const TimePart& b) { return a.share > b.share; });
  double rest = 0;
  for (; !parts.empty() && parts.back().share < 0.01; parts.pop_back()) rest += parts.back().share;
  if (rest >= 0.005) parts.push_back({"", "other", rest});
  return parts;
}

std::string step_times_title(const Report& report) {
  return report.steps && report.steps->count == 1 ? "Step time" : "Step times";
}

std::string step_times_text(const Steps& steps, const TraceQuality& trace) {
  std::string count = counted_steps(steps);
  if (steps.logged_count && trace.extrapolation && trace.extrapolation->steps) {
    Steps all = steps;
    all.count = std::llround(*trace.extrapolation->steps);
    count = "~" + counted_steps(all);
  } else if (trace.extrapolation && trace.extrapolation->steps) {
    count += " traced, of ~" + format_whole(std::llround(*trace.extrapolation->steps));
  }
  if (!steps.logged_count && (steps.count == 1 || steps.timed_in_parts.value_or(2) < 2))
    return fmt::format("{}: {}.", count, format_seconds(steps.mean_s));
  if (!steps.logged_count && steps.timed_count == 1) {
    return fmt::format("{}: the one that was timed took {}.", count, format_seconds(steps.mean_s));
  }
  std::string text = fmt::format("{}: median {}, p95 {}.", count, format_seconds(steps.median_s),
                                 format_seconds(steps.p95_s));
  const char* lead = " Slowest: ";
  std::string previous;
  for (const SlowStep& step : steps.slowest) {
    if (step.duration_s < 1.25 * steps.median_s) break;
    if (step.cause == IdleCause::no_work) continue;
    const bool is_repeated = std::exchange(previous, step.place.where) == step.place.where;
    const std::string where = is_repeated ? "" : shorten(printable(step.place.where), 48);
    text += fmt::format("{}#{} {}", std::exchange(lead, "; "), step.number,
                        format_seconds(step.duration_s));
    if (step.cause == IdleCause::unknown && step.place.where.empty()) continue;
    text += fmt::format(" ({}{}{})", step.cause ? name_of(*step.cause).label : "more GPU work",
                        where.empty() ? "" : ", ", where);
  }
  return text;
}

std::string gain_text(const Finding& finding) {
  if (!finding.speedup) return "";
  const auto [low, high] = *finding.speedup;
  const int decimals = low < 1.5 ? 2 : low < 10 ? 1 : 0;
  const std::string from = fmt::format("{:.{}f}", low, decimals);
  const std::string to = fmt::format("{:.{}f}", high, decimals);
  return (from == to ? from : from + "–" + to) + "× faster if fixed";
}

std::string replay_text(const ReplayQuality& replay) {
  const std::string simulation = "the simulation that predicts gains ";
  if (std::abs(replay.error) < 0.0005) return simulation + "gives the measured step time";
  return fmt::format("{}is {:+.1f}% off the measured step time{}", simulation, replay.error * 100,
                     replay.is_usable() ? "" : ", so it predicts none");
}

std::string host_use_text(const Report& report) {
  return joined({format_seconds(report.cpu_s) + " of CPU time",
                 "peak RSS, summed over processes, " + format_bytes(report.peak_rss_bytes)});
}

std::vector<Note> folded_notes(const Report& report) {
  const std::vector<Note>& notes = report.notes;
  const std::size_t most_of_a_kind =
      report.gpus.size() > most_ungrouped_rows ? 3 : most_ungrouped_rows;
  std::map<std::string, std::size_t> counts;
  for (const Note& note : notes) ++counts[note.id];
  std::vector<Note> folded;
  for (const Note& note : notes) {
    std::size_t& count = counts[note.id];
    if (count == 0) continue;
    folded.push_back(note);
    if (count <= most_of_a_kind) continue;
    folded.back().text += fmt::format(" JSON has {} more notes like this.",
                                      format_whole(std::exchange(count, 0) - 1));
  }
  return folded;
}

}  // namespace gpuwhy
