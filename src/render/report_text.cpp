#include "render/report_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "render/report_tables.hpp"
#include "render/settings_formats.hpp"
#include "render/time_parts.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t headline_column = 30;
constexpr std::size_t findings_in_full = 3;

std::string joined(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, " · "));
}

/// Figures for programs that read the text have two decimals, as in PerformanceStats.
std::string two_decimals(std::optional<double> value, double scale, std::string_view unit) {
  return value ? fmt::format("{:.2f}{}", *value * scale, unit) : "n/a";
}

void print_title(TextPage& page, const Report& report) {
  std::vector<std::string> parts;
  if (report.wall_s) parts.push_back(format_seconds(report.wall_s));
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
  if (!report.command.empty()) {
    const std::string command = printable(fmt::format("{}", fmt::join(report.command, " ")));
    const std::size_t taken = display_width(joined(parts)) + 11;
    const std::size_t room = page.width() > taken + 24 ? page.width() - taken : page.width() - 8;
    parts.insert(parts.begin(), shorten(command, room));
  }
  page.paragraph("gpuwhy: ", joined(parts), TextPage::Tone::strong);
}

void print_figure(TextPage& page, std::string figure, const std::vector<std::string>& details) {
  if (details.empty() || page.width() < 2 * headline_column) {
    page.line(figure);
    page.paragraph("  ", joined(details));
  } else {
    figure.append(std::max(headline_column, display_width(figure) + 2) - display_width(figure),
                  ' ');
    page.paragraph(figure, joined(details));
  }
}

void print_headline(TextPage& page, const Report& report) {
  const Headline& stats = report.stats;
  std::vector<std::string> details;
  if (stats.utilization_is_traced) {
    details.emplace_back(report.trace.estimated ? "estimated from the trace" : "traced");
    if (stats.nvml_utilization)
      details.push_back("NVML says " + format_percent(stats.nvml_utilization));
  } else if (stats.gpu_utilization) {
    details.emplace_back("from NVML");
  }
  print_figure(page, "GPU Utilization: " + two_decimals(stats.gpu_utilization, 100, "%"), details);
  if (const GpuActivity& activity = stats.activity; activity.sm_active) {
    page.paragraph(std::string(page.width() < 2 * headline_column ? 2 : headline_column, ' '),
                   joined({"SMs active " + format_percent(activity.sm_active),
                           "tensor cores " + format_percent(activity.tensor_active),
                           "DRAM " + format_percent(activity.dram_active)}));
  }

  details.clear();
  if (stats.fullest_gpu) {
    const GpuReport& gpu = report.gpus[*stats.fullest_gpu];
    details.push_back(fmt::format("peak {} of {}{}", format_bytes(gpu.counters.peak_memory_bytes),
                                  format_bytes(gpu.gpu.memory_total_bytes),
                                  gpu.counters.memory_is_devices ? ", whole device" : ""));
  }
  print_figure(page, "Memory Usage: " + two_decimals(stats.memory_usage, 100, "%"), details);

  details.clear();
  if (report.steps) {
    details.push_back(format_seconds(report.steps->mean_s) + " a step");
  } else if (stats.throughput) {
    details.emplace_back("no step repeats");
  }
  if (stats.energy_j) details.push_back(format_energy(stats.energy_j));
  print_figure(page,
               "Throughput: " + two_decimals(stats.throughput, 1, " " + stats.throughput_unit),
               details);
}

void print_time_split(TextPage& page, const Report& report) {
  if (report.steady.traced() <= 0) return;
  std::vector<TimePart> parts = time_parts(report.steady);
  std::stable_sort(parts.begin(), parts.end(),
                   [](const TimePart& a, const TimePart& b) { return a.share > b.share; });
  double rest = 0;
  for (; parts.back().share < 0.01; parts.pop_back()) rest += parts.back().share;
  if (rest >= 0.005) parts.push_back({"", "other", rest});

  page.line();
  const std::string after =
      report.startup_s ? fmt::format(" (after {} of start-up)", format_seconds(report.startup_s))
                       : "";
  page.paragraph("", "Where the GPU's time went" + after, TextPage::Tone::strong);
  const std::size_t cells = std::min<std::size_t>(25, page.width() - 29);
  for (const TimePart& part : parts) {
    page.line(fmt::format("  {} {} {:>4}", page.cell(part.label, 20), page.bar(part.share, cells),
                          format_percent(part.share)));
  }
}

void print_step_times(TextPage& page, const Steps& steps, const TraceQuality& trace) {
  std::string count = format_count(steps.count, "step");
  if (trace.extrapolation && trace.extrapolation->steps) {
    count += " traced, of ~" + format_whole(std::llround(*trace.extrapolation->steps));
  }
  std::string text = fmt::format("{}: median {}, p95 {}.", count, format_seconds(steps.median_s),
                                 format_seconds(steps.p95_s));
  const char* lead = " Slowest: ";
  std::string previous;
  for (const SlowStep& step : steps.slowest) {
    if (step.duration_s < 1.25 * steps.median_s) break;
    const bool is_repeated = std::exchange(previous, step.place.where) == step.place.where;
    const std::string where = is_repeated ? "" : shorten(printable(step.place.where), 48);
    text += fmt::format("{}#{} {} ({}{}{})", lead, step.number, format_seconds(step.duration_s),
                        step.cause ? name_of(*step.cause).label : "more GPU work",
                        where.empty() ? "" : ", ", where);
    lead = "; ";
  }
  page.paragraph("  ", text);
}

std::string speedup_text(const Speedup& speedup) {
  const int decimals = speedup.low < 1.5 ? 2 : speedup.low < 10 ? 1 : 0;
  return fmt::format("{:.{}f}–{:.{}f}×", speedup.low, decimals, speedup.high, decimals);
}

void print_finding(TextPage& page, const Finding& finding, std::size_t number) {
  const std::string lead = fmt::format("{}. ", number);
  const std::string gain =
      finding.speedup ? speedup_text(*finding.speedup) + " faster if fixed" : "";
  const std::size_t taken = lead.size() + display_width(finding.title) + display_width(gain);
  if (taken + 2 <= page.width()) {
    page.line(lead + finding.title + std::string(page.width() - taken, ' ') + gain,
              TextPage::Tone::alert);
  } else {
    page.paragraph(lead, finding.title, TextPage::Tone::alert);
    page.paragraph("   ", gain, TextPage::Tone::alert);
  }
  const Place& place = finding.place;
  const auto print_line = [&](const std::string& where, const std::string& source) {
    if (display_width(where + source) + 5 <= page.width())
      return page.line("   " + where + "  " + source);
    // A path must stay whole to be of use.
    page.paragraph("   ", where);
    if (!source.empty()) page.line("     " + source);
  };
  if (!place.where.empty()) print_line(place.where, place.source);
  if (number > findings_in_full) return;
  if (!place.caller_where.empty()) print_line("from " + place.caller_where, place.caller_source);
  page.paragraph("   ", finding.evidence);
  page.paragraph("   ", finding.fix);
}

}  // namespace

std::string report_text(const Report& report, const TextStyle& style) {
  TextPage page{style};
  print_title(page, report);
  page.line();
  print_headline(page, report);
  print_time_split(page, report);
  if (report.steps) print_step_times(page, *report.steps, report.trace);
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    page.line();
    print_finding(page, report.findings[i], i + 1);
  }
  if (report.findings.empty() && !report.bound.empty()) {
    page.line();
    page.paragraph("", "No findings. " + report.bound, TextPage::Tone::strong);
  }
  if (!report.notes.empty()) page.line();
  for (const Note& note : report.notes) page.paragraph("Note: ", note.text);
  print_report_tables(page, report);
  print_settings(page, report.settings);
  if (report.cpu_s || report.peak_rss_bytes) {
    page.line();
    page.paragraph("Host: ", joined({format_seconds(report.cpu_s) + " of CPU time",
                                     "peak memory " + format_bytes(report.peak_rss_bytes)}));
  }
  return page.text();
}

}  // namespace gpuwhy
