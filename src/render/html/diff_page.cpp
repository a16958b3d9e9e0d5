#include <fmt/format.h>

#include <cmath>

#include "render/diff/diff_formats.hpp"
#include "render/diff/diff_wording.hpp"
#include "render/html/document.hpp"
#include "render/html/pages.hpp"
#include "render/html/pieces.hpp"
#include "render/peak_memory.hpp"
#include "render/time_parts.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace html {
namespace {

/// The change and the interval that noise allows, on an axis with no change in its middle.
Markup noise_figure(const TimeChange& time) {
  // On a scale of ratios, twice as fast is as far out as twice as slow.
  const double reach = 1.15 * std::max({-std::log1p(time.low), std::log1p(time.high), 0.05});
  const auto at = [&](double change) {
    return fmt::format("{:.2f}%", 50 + 50 * std::log1p(change) / reach);
  };
  const auto line = [](const char* name, std::string x1, std::string x2, int y1, int y2) {
    return tag(name, Attribute{"x1", std::move(x1)}, Attribute{"x2", std::move(x2)},
               Attribute{"y1", std::to_string(y1)}, Attribute{"y2", std::to_string(y2)});
  };
  const auto label = [](const char* x, const char* anchor, const char* text) {
    return tag("text", Attribute{"x", x}, Attribute{"y", "46"}, Attribute{"text-anchor", anchor},
               text);
  };
  return tag(
      "svg.noise", Attribute{"aria-hidden", "true"}, line("line.axis", "0", "100%", 16, 16),
      line("line.interval", at(time.low), at(time.high), 16, 16),
      line("line.zero", "50%", "50%", 2, 30),
      tag("circle", Attribute{"cx", at(time.change)}, Attribute{"cy", "16"}, Attribute{"r", "5"}),
      label("0", "start", "faster"), label("50%", "middle", "no change"),
      label("100%", "end", "slower"));
}

Markup comparison_verdict(const Comparison& runs) {
  const char* tone = !runs.time               ? "div.same"
                     : runs.time->is_slower() ? "div.slower"
                     : runs.time->is_faster() ? "div.faster"
                                              : "div.same";
  Markup verdict = tag("h1.sentence", verdict_text(runs));
  if (runs.time) {
    Markup gate;
    if (runs.gate) {
      gate =
          tag("p", runs.gate->failed ? tag("b.slower", "Gate failed: ") : tag("b", "Gate passed: "),
              gate_reason(*runs.gate, *runs.time));
    }
    verdict += tag("div.card.padded", tag("p", time_change_text(*runs.time)),
                   noise_figure(*runs.time), tag_if("p", runs_text(*runs.time)), gate);
  }
  return concat(tag("div.sides", tag("b", "Before"), run_line(runs.before), tag("b", "After"),
                    run_line(runs.after)),
                tag(tone, verdict), note_list(runs.notes));
}

bool lists(const std::vector<std::string>& ids, const Finding& finding) {
  return std::find(ids.begin(), ids.end(), finding.id) != ids.end();
}

Markup finding_changes(const Comparison& runs) {
  Markup added;
  Markup gone;
  Markup kept;
  for (const Finding& finding : runs.after.findings) {
    const bool is_in_both = has_finding(runs.before, finding);
    if (lists(runs.new_findings, finding) && !is_in_both) {
      added += finding_card(finding, tag("span.flag", "new"));
    } else {
      kept += finding_card(finding, tag("span.flag.kept", is_in_both ? "in both" : "after"));
    }
  }
  for (const Finding& finding : runs.before.findings) {
    if (!lists(runs.fixed_findings, finding) || has_finding(runs.after, finding)) continue;
    gone += tag("article.card.finding.gone", Attribute{"data-finding", finding.id},
                tag("div.title", tag("span.flag", "gone"), tag("h3", finding.title)),
                place_lines(finding.place), tag("p", "Before: ", finding.evidence));
  }
  return concat(added, gone, kept);
}

Markup share_changes(const Comparison& runs) {
  const TimeSplit& before = runs.before.steady;
  const TimeSplit& after = runs.after.steady;
  if (before.traced() <= 0 || after.traced() <= 0) return {};
  Table table{"part", {{"Share after start-up", Column::name}, {"Before"}, {"After"}}};
  const std::vector<TimePart> was = time_parts(before);
  const std::vector<TimePart> is = time_parts(after);
  for (std::size_t i = 0; i < was.size(); ++i) {
    if (std::max(was[i].share, is[i].share) < 0.005) continue;
    table.add({{part_label(was[i].id, was[i].label)},
               percent_cell(was[i].share),
               percent_cell(is[i].share)});
  }
  return table.finish();
}

Markup split_bars(const Comparison& runs) {
  if (runs.before.steady.traced() <= 0 && runs.after.steady.traced() <= 0) return {};
  return tag("div.card.padded.sides", tag("b", "Before"), tag("div", split_bar(runs.before.steady)),
             tag("b", "After"), tag("div", split_bar(runs.after.steady)));
}

Markup figure_changes(const Comparison& runs) {
  Table table{"figure", {{"Figure", Column::name}, {"Before"}, {"After"}}};
  const auto add = [&](const char* name, const auto& text_of) {
    table.add({{name}, {text_of(runs.before)}, {text_of(runs.after)}});
  };
  const auto step = [](double Steps::*figure) {
    return [figure](const Report& run) {
      return run.steps ? format_seconds((*run.steps).*figure) : "n/a";
    };
  };
  add("GPU utilization", [](const Report& run) {
    const Headline& stats = run.stats;
    const bool is_nvmls = stats.gpu_utilization && !stats.utilization_is_traced;
    const bool is_estimate = stats.utilization_is_traced && run.trace.estimated;
    return (is_estimate ? "~" : "") + format_percent(stats.gpu_utilization) +
           (is_nvmls ? " (NVML)" : "");
  });
  add("SMs active", [](auto& run) { return format_percent(run.stats.activity.sm_active); });
  add("Tensor cores", [](auto& run) { return format_percent(run.stats.activity.tensor_active); });
  add("Throughput", [](const Report& run) {
    const Headline& stats = run.stats;
    return stats.throughput ? format_number(stats.throughput) + " " + stats.throughput_unit : "n/a";
  });
  add("Median step", step(&Steps::median_s));
  add("95th percentile step", step(&Steps::p95_s));
  add("Start-up", [](auto& run) { return format_seconds(run.startup_s); });
  add("Peak GPU memory", [](auto& run) { return format_bytes(peak_gpu_memory(run)); });
  add("Peak of GPU allocations", [](auto& run) { return format_bytes(peak_allocated(run)); });
  add("Peak host memory", [](auto& run) { return format_bytes(run.peak_rss_bytes); });
  add("Energy of the whole run", [](auto& run) { return format_energy(run.stats.energy_j); });
  return table.finish();
}

Markup kernel_changes(const Comparison& runs) {
  Table table{"kernel",
              {{"Kernel", Column::name},
               {"Before"},
               {"After"},
               {"Change"},
               {"Calls", Column::figure, true}},
              1'500'000};
  table.make_searchable();
  const auto is_estimated = [&](const Report& run) {
    return !runs.kernels_per_step && run.trace.extrapolation;
  };
  const auto calls = [](double count) {
    return count == std::round(count) ? format_whole(std::llround(count)) : format_number(count);
  };
  for (const auto& [name, before, after] : runs.kernels) {
    if (table.is_full()) break;
    const double change = after.time_s - before.time_s;
    const std::string ratio = before.count == 0  ? "new"
                              : after.count == 0 ? "gone"
                              : before.time_s > 0
                                  ? fmt::format("{:+.1f}%", 100 * change / before.time_s)
                                  : "n/a";
    const char* sign = change > 0 ? "+" : change < 0 ? "−" : "";
    table.add(
        {{kernel_name(name)},
         seconds_cell(before.time_s, is_estimated(runs.before)),
         seconds_cell(after.time_s, is_estimated(runs.after)),
         {concat(sign, format_seconds(std::abs(change)), " ", tag("span.ratio", ratio)), change},
         {calls(before.count) + " → " + calls(after.count), after.count - before.count}});
  }
  return table.finish(runs.kernels.size());
}

}  // namespace
}  // namespace html

std::string diff_html(const Comparison& runs) {
  using namespace html;
  return document(
      "gpuwhy: " + verdict_text(runs),
      {{"verdict", "Verdict", "", comparison_verdict(runs)},
       {"lines", "Lines", "What accounts for it", change_cards(change_items(runs.code))},
       {"findings", "Findings", "Findings", finding_changes(runs)},
       {"time", "Time", "Where the GPU's time went",
        concat(split_bars(runs), tag("div.halves", share_changes(runs), figure_changes(runs)))},
       {"kernels", "Kernels", runs.kernels_per_step ? "Kernels, in one step" : "Kernels",
        kernel_changes(runs)}});
}

}  // namespace gpuwhy
