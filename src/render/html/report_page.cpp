#include <fmt/format.h>

#include "render/html/code_sections.hpp"
#include "render/html/document.hpp"
#include "render/html/pages.hpp"
#include "render/html/phase_sections.hpp"
#include "render/html/pieces.hpp"
#include "render/html/table.hpp"
#include "render/html/time_sections.hpp"
#include "render/html/timeline_data.hpp"
#include "render/html/totals_tables.hpp"
#include "render/report/collective_rows.hpp"
#include "render/report/failure_wording.hpp"
#include "render/report/memory_rows.hpp"
#include "render/report/report_wording.hpp"
#include "render/report/serving_rows.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace html {
namespace {

Markup failure_verdict(const Failure& failure) {
  Markup rows;
  for (const auto& [who, place] : failure_rows(failure, 50))
    rows += concat(tag("h3", who), place_lines(place));
  return concat(tag("h1", failure.title), tag("article.card.finding", rows,
                                              tag("p", failure.evidence), tag("p", failure.fix)));
}

Markup verdict_of(const Report& report) {
  if (report.failure) return failure_verdict(*report.failure);
  if (!report.findings.empty()) {
    const Finding& first = report.findings.front();
    const std::string gain = gain_text(first);
    return tag("h1", first.title, gain.empty() ? "" : ": ", tag_if("span.gain", gain));
  }
  if (report.bound.empty()) {
    const bool has_work = !report.kernels.empty() || !report.copies.empty();
    return tag("h1", has_work ? "Too little was traced for a verdict" : "No GPU work was traced");
  }
  return concat(tag("h1", "No findings"), tag("p.lead", report.bound));
}

Markup headline_tiles(const Report& report) {
  const auto tile = [](const std::string& label, const std::string& value,
                       const std::string& more) {
    return tag("div.card.tile", tag("dt", label), tag("dd.value", value), tag_if("dd", more));
  };
  std::vector<Markup> tiles;
  for (const HeadlineFigure& figure : headline_figures(report)) {
    tiles.push_back(tile(figure.label, figure.value, joined(figure.details)));
  }
  const GpuActivity& activity = report.stats.activity;
  tiles.insert(
      tiles.begin() + 1,
      tile("SMs active", format_percent(activity.sm_active),
           activity.sm_active ? joined({"tensor cores " + format_percent(activity.tensor_active),
                                        "DRAM " + format_percent(activity.dram_active)})
                              : "no GPM reading after start-up"));
  Markup all;
  for (const Markup& each : tiles) all += each;
  return tag("dl.tiles", all);
}

Markup findings_section(const Report& report) {
  Markup cards;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const std::string number = std::to_string(i + 1);
    const bool has_case = report.timeline && report.steady.total > 0;  // Else no timeline is drawn.
    Markup link;
    if (const auto bookmark = has_case ? report.timeline->cases[i] : std::nullopt) {
      link = timeline_link("finding-" + number, *bookmark,
                           fmt::format("See {} in the timeline", bookmark->what));
    }
    cards += finding_card(report.findings[i], tag("span.badge", number), link);
  }
  return concat(cards, note_list(folded_notes(report)));
}

Markup slowdown_section(const Report& report) {
  if (!report.slowdown) return {};
  return concat(tag("h2", slowdown_title(*report.slowdown)),
                change_cards(change_items(*report.slowdown)));
}

/// On the GPU that has the most of the cause, as for findings.
std::string blamed_place(const Report& report, std::string_view part) {
  for (const IdleCauseName& name : idle_causes) {
    if (name.id != part) continue;
    const GpuTrace* most = nullptr;
    for (const GpuReport& gpu : report.gpus) {
      if (!gpu.trace) continue;
      if (!most || gpu.trace->steady.idle[name.cause] > most->steady.idle[name.cause]) {
        most = &*gpu.trace;
      }
    }
    // Where most of it lies in the start-up, so does its place.
    if (most && most->steady.idle[name.cause] * 2 >= most->span.idle[name.cause]) {
      return most->idle_places[name.cause].where;
    }
  }
  return "";
}

Markup time_split_section(const Report& report) {
  Markup rows;
  for (const auto& [id, label, share] : largest_time_parts(report.steady)) {
    rows += tag("div.row", part_label(id, label), share_bar(id, share),
                tag("b", format_percent(share)), tag("span.where", blamed_place(report, id)));
  }
  if (rows.empty()) return {};
  std::string scope = "Shares of the run after ";
  scope += report.startup_s ? format_seconds(report.startup_s) + " of start-up" : "start-up";
  if (report.time_range && !report.startup_s) scope = "Shares of the time range";
  if (report.gpus.size() > 1) scope += ", over all GPUs";
  scope += report.trace.estimated ? ". Estimated from the part that was traced." : ".";
  return concat(tag("p.lead", scope), tag("div.card.shares", rows));
}

}  // namespace
}  // namespace html

std::string report_html(const Report& report) {
  using namespace html;
  const std::string command = command_text(report);
  return document(
      command.empty() ? "gpuwhy report" : "gpuwhy: " + command,
      {{"verdict", "Findings", "",
        concat(run_line(report), verdict_of(report), headline_tiles(report),
               slowdown_section(report), findings_section(report))},
       {"time", "Time", "Where the GPU's time went", time_split_section(report)},
       {"code", "Code", "Time by code", code_section(report)},
       {"phases", "Phases", "Phases", phases_section(report)},
       {"serving", "", "Requests", plain_table("row", serving_rows(report, 100))},
       {"counters", "Over time", "Over time", counters_section(report)},
       {"steps", "Steps", step_times_title(report), steps_section(report)},
       {"timeline", "Timeline", "Timeline", timeline_section(report)},
       {"kernels", "Kernels", "Kernels", kernel_table(report)},
       {"ranks", "Ranks", "Ranks", rank_table(report)},
       {"collectives", "", "Collectives", plain_table("collective", collective_rows(report, 100))},
       {"memory", "", "GPU memory", plain_table("part", memory_rows(report, 100))},
       {"gpus", "", "GPUs", gpu_table(report)},
       {"copies", "", "Copies", copy_table(report)},
       {"ranges", "", report.trace.extrapolation ? "Ranges, as traced" : "Ranges",
        range_table(report)},
       {"settings", "", "L2 policies and resource views", settings_tables(report)},
       {"about", "About", "What this page holds", summary_section(report)}},
      report.timeline ? timeline_data(report, *report.timeline) : "");
}

}  // namespace gpuwhy
