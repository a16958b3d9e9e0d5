#include "render/diff/diff_wording.hpp"

#include <fmt/format.h>

#include "render/diff/diff_formats.hpp"
#include "render/peak_memory.hpp"
#include "render/time_parts.hpp"
#include "support/kernel_title.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t changed_kernels_shown = 8;

std::string signed_percent(double change) { return fmt::format("{:+.1f}%", change * 100); }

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
  if (!peak_gpu_memory(runs.before) || !peak_gpu_memory(runs.after)) {
    add("GPU, allocated", peak_allocated(runs.before), peak_allocated(runs.after));
  }
  add("host", runs.before.peak_rss_bytes, runs.after.peak_rss_bytes);
  return rows;
}

}  // namespace

std::string verdict_text(const Comparison& runs) {
  if (!runs.time) return "these runs have no time in common";
  const TimeChange& time = *runs.time;
  const char* doubt = time.drift ? ", but one run a side cannot tell" : "";
  if (time.is_slower()) return fmt::format("{:.2f}× slower{}", time.after_s / time.before_s, doubt);
  if (time.is_faster()) return fmt::format("{:.2f}× faster{}", time.before_s / time.after_s, doubt);
  return "no change beyond noise";
}

std::string time_change_text(const TimeChange& time) {
  constexpr std::string_view bases[] = {"Time for an item", "Step time",
                                        "First to last GPU operation", "Wall time"};
  return fmt::format("{}: {} → {}, {} (with noise, {} to {})", bases[static_cast<int>(time.basis)],
                     format_seconds(time.before_s), format_seconds(time.after_s),
                     signed_percent(time.change), signed_percent(time.low),
                     signed_percent(time.high));
}

std::string runs_text(const TimeChange& time) {
  if (!time.spread) return "";
  const auto side = [](const std::vector<double>& seconds, std::string_view name) {
    const auto [least, most] = std::ranges::minmax(seconds);
    return fmt::format("{} {} ({}{})", format_count(seconds.size(), "run"), name,
                       format_seconds(least),
                       seconds.size() > 1 ? " to " + format_seconds(most) : "");
  };
  return fmt::format("{} and {}, with a spread of {}. Tables are of each side's median run.",
                     side(time.before_runs_s, "before"), side(time.after_runs_s, "after"),
                     format_percent(time.spread));
}

std::string gate_reason(const Gate& gate, const TimeChange& time) {
  const std::string allowed = fmt::format("the {:g}% that is allowed", gate.allowed_change * 100);
  if (gate.failed) {
    return gate.is_conclusive
               ? "the slowdown is beyond noise, and over " + allowed + "."
               : "the slowdown is over " + allowed + ", but could be drift between runs.";
  }
  if (time.change > gate.allowed_change)
    return "the slowdown is over " + allowed + ", but could be noise. More runs would tell.";
  if (gate.is_conclusive) return "no slowdown over " + allowed + ".";
  return fmt::format("no slowdown over {} shows, but noise could hide one of {}.", allowed,
                     format_percent(time.worst()));
}

DiffTables diff_tables(const Comparison& runs) {
  return {share_rows(runs), kernel_change_rows(runs), memory_rows(runs)};
}

}  // namespace gpuwhy
