#include <fmt/format.h>

#include <cmath>

#include "render/diff_formats.hpp"
#include "render/report_tables.hpp"
#include "render/time_parts.hpp"
#include "support/kernel_title.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t changed_kernels_shown = 8;

std::string signed_percent(double change) { return fmt::format("{:+.1f}%", change * 100); }

void print_verdict(TextPage& page, const TimeChange& time) {
  constexpr std::string_view bases[] = {"Time for an item", "Step time",
                                        "First to last GPU operation", "Wall time"};
  std::string verdict = "no change beyond noise";
  if (time.is_slower()) verdict = fmt::format("{:.2f}× slower", time.after_s / time.before_s);
  if (time.is_faster()) verdict = fmt::format("{:.2f}× faster", time.before_s / time.after_s);
  page.paragraph("gpuwhy: ", verdict,
                 time.is_slower() ? TextPage::Tone::alert : TextPage::Tone::strong);
  page.line();
  page.paragraph("", fmt::format("{}: {} → {}, {} (with noise, {} to {})",
                                 bases[static_cast<int>(time.basis)], format_seconds(time.before_s),
                                 format_seconds(time.after_s), signed_percent(time.change),
                                 signed_percent(time.low), signed_percent(time.high)));
}

void print_gate(TextPage& page, const Gate& gate, const TimeChange& time) {
  const std::string allowed = fmt::format("the {:g}% that is allowed", gate.allowed_change * 100);
  if (gate.failed) {
    page.paragraph("Gate failed: ", "the slowdown is beyond noise, and over " + allowed + ".",
                   TextPage::Tone::alert);
  } else if (time.change > gate.allowed_change) {
    page.paragraph("Gate passed: ", "the slowdown is over " + allowed + ", but could be noise.");
  } else {
    page.paragraph("Gate passed: ", "no slowdown over " + allowed + ".");
  }
}

TableRows share_rows(const Comparison& runs) {
  TableRows rows{{"Where the GPU's time went", "before", "after"}};
  if (runs.before.steady.traced() <= 0 || runs.after.steady.traced() <= 0) return rows;
  const std::vector<TimePart> before = time_parts(runs.before.steady);
  const std::vector<TimePart> after = time_parts(runs.after.steady);
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (std::max(before[i].share, after[i].share) < 0.005) continue;
    rows.push_back({std::string{before[i].label}, format_percent(before[i].share),
                    format_percent(after[i].share)});
  }
  return rows;
}

TableRows kernel_change_rows(const Comparison& runs) {
  TableRows rows{
      {runs.kernels_per_step ? "Kernels that changed most, in a step" : "Kernels that changed most",
       "before", "after", "change"}};
  for (const auto& [name, before, after] : runs.kernels) {
    if (rows.size() > changed_kernels_shown || before.time_s == after.time_s) break;
    const std::string change = before.time_s == 0 ? "new"
                               : after.count == 0
                                   ? "gone"
                                   : signed_percent(after.time_s / before.time_s - 1);
    rows.push_back(
        {kernel_title(name), format_seconds(before.time_s), format_seconds(after.time_s), change});
  }
  return rows;
}

TableRows memory_rows(const Comparison& runs) {
  TableRows rows{{"Peak memory", "before", "after"}};
  const auto add = [&](const char* name, auto before, auto after) {
    if (before || after) rows.push_back({name, format_bytes(before), format_bytes(after)});
  };
  add("GPU", peak_gpu_memory(runs.before), peak_gpu_memory(runs.after));
  add("host", runs.before.peak_rss_bytes, runs.after.peak_rss_bytes);
  return rows;
}

}  // namespace

std::string diff_text(const Comparison& runs, const TextStyle& style) {
  TextPage page{style};
  if (runs.time) {
    print_verdict(page, *runs.time);
    if (runs.gate) print_gate(page, *runs.gate, *runs.time);
  } else {
    page.paragraph("gpuwhy: ", "these runs have no time in common", TextPage::Tone::strong);
  }
  page.paragraph("Findings gone: ", fmt::format("{}", fmt::join(runs.fixed_findings, ", ")));
  page.paragraph("New findings: ", fmt::format("{}", fmt::join(runs.new_findings, ", ")));
  for (const Note& note : runs.notes) page.paragraph("Note: ", note.text);
  for (const auto rows : {share_rows, kernel_change_rows, memory_rows}) {
    print_table(page, rows(runs));
  }
  return page.text();
}

}  // namespace gpuwhy
