#include "render/html/pieces.hpp"

#include <fmt/format.h>

#include "render/report/report_wording.hpp"
#include "support/kernel_title.hpp"
#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

Markup source_line(const char* lead, const std::string& where, const std::string& source) {
  if (where.empty()) return {};
  return tag("div", tag("span.where", lead, where), " ", tag_if("code", source));
}

}  // namespace

std::string command_text(const Report& report) {
  return fmt::format("{}", fmt::join(report.command, " "));
}

std::string gpu_label(const GpuReport& gpu) {
  const std::string name = gpu.gpu.index ? fmt::format("GPU {}", *gpu.gpu.index) : "GPU";
  return gpu.rank ? fmt::format("rank {}, {}", *gpu.rank, name) : name;
}

std::string shape_text(const LaunchShape& shape) {
  if (shape.grid[0] == 0) return "";
  std::string text = fmt::format("grid {}", fmt::join(shape.grid, "×"));
  if (shape.block[0] != 0) text += fmt::format(", block {}", fmt::join(shape.block, "×"));
  return text;
}

Markup run_line(const Report& report) {
  return tag("p.run", tag_if("code", clipped(command_text(report), 1'000)), " ",
             tag("span", joined(run_facts(report))));
}

Markup place_lines(const Place& place) {
  return tag_if("div.place", concat(source_line("", place.where, place.source),
                                    source_line("inside ", place.inside, ""),
                                    source_line("from ", place.caller_where, place.caller_source)));
}

Markup finding_card(const Finding& finding, const Markup& badge, const Markup& link) {
  return tag(
      "article.card.finding", Attribute{"data-finding", finding.id},
      tag("div.title", badge, tag("h3", finding.title), tag_if("span.gain", gain_text(finding))),
      place_lines(finding.place), tag("p", finding.evidence),
      tag("p", tag("b", "Try: "), finding.fix), tag_if("p.scripted", link));
}

Markup change_cards(const std::vector<ChangeItem>& items) {
  Markup rows;
  for (const auto& [part, text, place] : items)
    rows += concat(tag("p", part_label(part, text)), place_lines(place));
  return tag_if("div.card.padded", rows);
}

Markup note_list(const std::vector<Note>& notes) {
  constexpr std::size_t most_notes = 50;
  Markup items;
  for (std::size_t i = 0; i < std::min(notes.size(), most_notes); ++i) {
    items += tag("li", notes[i].text);
  }
  if (notes.size() > most_notes) {
    items += tag("li", fmt::format("JSON has {} more.", notes.size() - most_notes));
  }
  return tag_if("ul.notes", items);
}

Markup part_label(std::string_view part, std::string_view label) {
  return tag("span.part", tag(fmt::format("i.{}", part.empty() ? "other" : part)), label);
}

// Bars are SVG since the page's policy forbids the style attributes that would size a box.
Markup bar_segment(std::string_view part, double from, double share, const Markup& hint) {
  const auto percent = [](double ratio) { return fmt::format("{:.2f}%", ratio * 100); };
  return tag(fmt::format("rect.{}", part.empty() ? "other" : part), Attribute{"x", percent(from)},
             Attribute{"width", percent(share)}, Attribute{"height", "100%"},
             tag_if("title", hint));
}

Markup share_bar(std::string_view part, double share) {
  return tag("svg.share", Attribute{"aria-hidden", "true"}, bar_segment(part, 0, share));
}

Markup split_bar(const TimeSplit& time) {
  if (time.traced() <= 0) return "n/a";
  Markup segments;
  double from = 0;
  for (const auto& [id, label, share] : time_parts(time)) {
    if (share >= 0.0005) {
      segments += bar_segment(id, from, share, fmt::format("{} {}", label, format_percent(share)));
    }
    from += share;
  }
  return tag("svg.split", Attribute{"role", "img"},
             Attribute{"aria-label", "Busy " + format_percent(time.share(time.busy()))}, segments);
}

Markup kernel_name(const std::string& name, const std::string& more) {
  return tag("details", tag("summary", clipped(kernel_title(name), 200)), tag("code", name),
             tag_if("p", more));
}

Cell seconds_cell(std::optional<double> seconds, bool is_estimate) {
  return {(is_estimate ? "~" : "") + format_seconds(seconds), seconds};
}

Cell percent_cell(std::optional<double> share) { return {format_percent(share), share}; }

}  // namespace gpuwhy::html
