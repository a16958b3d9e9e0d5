#include "render/html/phase_sections.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "render/html/pieces.hpp"
#include "render/report/phase_tables.hpp"
#include "render/report/report_wording.hpp"
#include "support/kernel_title.hpp"
#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

/// Shorter phases, as a share of the strip, are pooled with their neighbours: about two pixels.
constexpr double narrowest_phase = 0.002;

/// The id of the part of the time whose colour it takes. A kind itself may be any text.
std::string_view phase_colour(std::string_view kind) {
  constexpr std::pair<std::string_view, std::string_view> colours[] = {
      {"startup", "startup"},     {"training", "compute"},   {"steps", "compute"},
      {"evaluation", "copy"},     {"work", "communication"}, {"stall", "input"},
      {"suspended", "suspended"}, {"untraced", "tracer"},    {"shutdown", "unknown"},
      {"saving", "checkpoint"},   {"waiting", "no-work"},    {"hang", "sync"}};
  for (const auto& [known, colour] : colours) {
    if (known == kind) return colour;
  }
  return "other";
}

std::string phase_hint(const Phase& phase) {
  std::vector<std::string> parts{
      clipped(phase_label(phase.kind), 100),
      fmt::format("{} from {}", format_seconds(phase.end_s - phase.start_s),
                  format_seconds(phase.start_s))};
  if (phase.gpu_utilization) parts.push_back("GPU busy " + format_percent(phase.gpu_utilization));
  if (!phase.where.empty()) parts.push_back(clipped(phase.where, 200));
  return joined(parts);
}

Markup phase_strip(const std::vector<Phase>& phases) {
  const double start_s = phases.front().start_s;
  const double length_s = phases.back().end_s - start_s;
  if (!(length_s > 0)) return {};
  const auto width_of = [&](const Phase& phase) {
    return (phase.end_s - phase.start_s) / length_s;
  };
  Markup segments;
  for (std::size_t first = 0, end = 0; first < phases.size(); first = end) {
    // A pool's phases share its stretch by colour, which bounds the page's size.
    std::map<std::string_view, double> widths;
    double pooled = 0;
    do {
      widths[phase_colour(phases[end].kind)] += width_of(phases[end]);
      pooled += width_of(phases[end++]);
    } while (end < phases.size() && pooled < narrowest_phase &&
             width_of(phases[end]) < narrowest_phase);
    const std::string hint =
        end - first == 1 ? phase_hint(phases[first]) : format_count(end - first, "short phase");
    double from = (phases[first].start_s - start_s) / length_s;
    for (const auto& [colour, width] : widths) {
      segments += bar_segment(colour, from, width, hint);
      from += width;
    }
  }
  return tag("div.card.padded",
             tag("svg.split.phases", Attribute{"role", "img"},
                 Attribute{"aria-label", "The phases of the run, in order"}, segments),
             tag("div.ends", tag("span", format_seconds(start_s)),
                 tag("span", format_seconds(phases.back().end_s))));
}

}  // namespace

Markup phases_section(const Report& report) {
  if (report.phases.empty()) return {};
  Table table{"phase",
              {{"Phase", Column::name},
               {"Time"},
               {"Share"},
               {"GPU busy"},
               {"Steps", Column::figure, true}}};
  for (const PhaseGroup& group : phase_groups(report.phases)) {
    table.add({{tag("div.inline", part_label(phase_colour(group.kind), clipped(group.label(), 100)),
                    tag_if("span.where", clipped(group.where, 400)))},
               seconds_cell(group.time_s),
               percent_cell(group.share),
               percent_cell(group.gpu_utilization()),
               {group.steps ? format_whole(*group.steps) : "", group.steps}});
  }
  return concat(phase_strip(report.phases), table.finish());
}

Markup step_kind_table(const Report& report) {
  Table table{"kind",
              {{"Kinds of step", Column::name},
               {"Steps"},
               {"Median"},
               {"p95", Column::figure, true},
               {"Share"},
               {"GPU busy", Column::figure, true}}};
  for (const StepKind& kind : report.step_kinds) {
    table.add(
        {{tag("div.inline", clipped(kind.name, 100), tag_if("span.where", clipped(kind.where, 400)),
              tag_if("span.faint", clipped(kernel_title(kind.kernel), 200)))},
         {step_count_text(kind, report.trace), kind.count},
         seconds_cell(kind.median_s),
         std::llround(kind.count) > 1 ? seconds_cell(kind.p95_s) : Cell{},
         percent_cell(kind.share),
         percent_cell(kind.gpu_utilization)});
  }
  return table.finish();
}

}  // namespace gpuwhy::html
