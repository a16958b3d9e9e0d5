#include "render/change_wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "render/time_parts.hpp"
#include "support/kernel_title.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

std::string times_text(std::string_view label, double before_s, double after_s) {
  return fmt::format("{}: {} → {}", label, format_seconds(before_s), format_seconds(after_s));
}

ChangeItem code_item(const CodeChange& change, std::string_view qualifier) {
  const std::vector<TimePart> parts = time_parts({});
  // A testlog may come from a release with more parts.
  const auto part = std::ranges::find(parts, change.part, &TimePart::id);
  const bool is_known = part != parts.end();
  const std::string label{is_known ? part->label : "other"};
  return {is_known ? change.part : "",
          times_text(label + std::string{qualifier}, change.before_s, change.after_s),
          {change.where, change.source}};
}

std::string counter_text(const FigureChange& counter) {
  if (counter.name == "shared") {
    return counter.after > 0 ? "another process shared the GPU from then on"
                             : "no other process shared the GPU any more";
  }
  if (counter.name == "sm_clock_mhz")
    return fmt::format("SM clock: {:.0f} MHz → {:.0f} MHz", counter.before, counter.after);
  return fmt::format("peak {} memory: {} → {}", counter.name == "peak_rss_bytes" ? "host" : "GPU",
                     format_bytes(counter.before), format_bytes(counter.after));
}

}  // namespace

std::vector<ChangeItem> change_items(const CodeChanges& changes) {
  std::vector<ChangeItem> items;
  for (const CodeChange& line : changes.lines) {
    const bool is_rest =
        line.where.empty() && std::ranges::count(changes.lines, line.part, &CodeChange::part) > 1;
    items.push_back(code_item(line, is_rest ? ", elsewhere" : ""));
  }
  for (const CodeChange& module : changes.modules)
    items.push_back(code_item(module, ", by module"));
  return items;
}

std::vector<ChangeItem> change_items(const Slowdown& slowdown) {
  std::vector<ChangeItem> items = change_items(slowdown.code);
  for (const FigureChange& kernel : slowdown.kernels) {
    items.push_back({"compute",
                     times_text("by kernel", kernel.before, kernel.after),
                     {shorten(printable(kernel_title(kernel.name)), 72)}});
  }
  for (const FigureChange& counter : slowdown.counters)
    items.push_back({"", counter_text(counter)});
  return items;
}

std::string slowdown_title(const Slowdown& slowdown) {
  // In plain seconds, as --from and --to take them.
  const std::string earliest = fmt::format("{:.1f} s", slowdown.earliest_s);
  const std::string latest = fmt::format("{:.1f} s", slowdown.at_s);
  const std::string when = slowdown.gradual ? "gradually, around " + latest
                           : earliest == latest
                               ? "at " + latest
                               : fmt::format("between {} and {}", earliest, latest);
  return times_text(
      fmt::format("Steps became {:.2f}× slower {}", slowdown.after_s / slowdown.before_s, when),
      slowdown.before_s, slowdown.after_s);
}

void print_changes(TextPage& page, const std::vector<ChangeItem>& items) {
  for (const auto& [part, text, place] : items) {
    page.paragraph("  ", text);
    if (place.where.empty()) continue;
    if (!place.source.empty() && display_width(place.where + place.source) + 6 <= page.width()) {
      page.line("    " + place.where + "  " + place.source);
    } else {
      page.paragraph("    ", place.where);
      if (!place.source.empty()) page.line("      " + place.source);
    }
  }
}

void list_changes(MarkdownPage& page, const std::vector<ChangeItem>& items) {
  std::vector<std::string> lines;
  for (const auto& [part, text, place] : items) {
    std::string& line = lines.emplace_back("- " + text);
    if (!place.where.empty()) line += " · " + markdown_code(place.where);
    if (!place.source.empty()) line += " · " + markdown_code(place.source);
  }
  if (!lines.empty()) page.block(fmt::to_string(fmt::join(lines, "\n")));
}

}  // namespace gpuwhy
