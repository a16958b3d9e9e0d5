#include "render/html/time_sections.hpp"

#include <fmt/format.h>

#include <cmath>

#include "render/html/phase_sections.hpp"
#include "render/html/pieces.hpp"
#include "render/report/report_wording.hpp"
#include "support/units.hpp"

namespace gpuwhy::html {
namespace {

struct Contents {
  std::uint64_t ops = 0;
  std::uint64_t ops_in_detail = 0;
  bool detail_is_whole = true;
  Nanos widest_bin = 0;
  std::uint64_t most_readings_in_a_point = 0;
  bool has_trace = false;
};

Contents contents_of(const timeline::Run& run) {
  Contents contents;
  for (const timeline::File& file : run.files) {
    contents.ops += file.op_count;
    contents.ops_in_detail += file.detail.ops.size();
    const std::vector<Interval>& windows = file.detail.windows;
    contents.detail_is_whole &=
        file.op_count == 0 ||
        (windows.size() == 1 && windows[0].within(file.extent).length() == file.extent.length());
    for (const timeline::Overview& gpu : file.gpus) {
      contents.has_trace |= gpu.span.has_value();
      if (gpu.span) contents.widest_bin = std::max(contents.widest_bin, gpu.bin_width);
      for (const timeline::ReadingGroup& group : gpu.readings) {
        for (const timeline::Spread& counter : group.values) {
          contents.most_readings_in_a_point =
              std::max(contents.most_readings_in_a_point, counter.count);
        }
      }
    }
  }
  return contents;
}

std::string detail_text(const Contents& contents) {
  if (contents.detail_is_whole) {
    return fmt::format("The timeline holds everything that was traced: {}.",
                       format_count(contents.ops, "GPU operation"));
  }
  return fmt::format(
      "The timeline holds {} of the {} that were traced, with the host calls and ranges beside "
      "them: those around each finding's case, a typical step and the slowest steps. The rest is "
      "summed in bins of {}.",
      format_whole(contents.ops_in_detail), format_count(contents.ops, "GPU operation"),
      format_seconds(to_seconds(contents.widest_bin)));
}

std::string slowdown_text(const Report& report) {
  const std::optional<Extrapolation>& windows = report.trace.extrapolation;
  if (!windows || windows->slowdown.value_or(0) < 0.005) return "";
  return fmt::format(
      "Tracing made the job {} slower within its windows. The charts and the timeline are as "
      "traced; the shares, step times and findings are corrected.",
      format_percent(windows->slowdown));
}

Markup needs_script() { return tag("noscript", tag("p.remark", "This part needs JavaScript.")); }

Markup slow_step_table(const Report& report, const Steps& steps) {
  if (steps.timed_count < 2 || steps.slowest.empty()) return {};
  const bool is_estimate = report.trace.extrapolation.has_value();
  Table table{
      "step",
      {{"Slowest steps", Column::name}, {"Time"}, {"Against the median", Column::figure, true}}};
  for (std::size_t i = 0; i < steps.slowest.size(); ++i) {
    const SlowStep& step = steps.slowest[i];
    Markup name = fmt::format("Step {}{}", is_estimate ? "~" : "", format_whole(step.number));
    if (report.timeline && i < report.timeline->slow_steps.size()) {
      name =
          timeline_link(fmt::format("slow-step-{}", i + 1), report.timeline->slow_steps[i], name);
    }
    const double ratio = step.duration_s / steps.median_s;
    // What a step that is hardly slower has more of is chance.
    if (ratio >= 1.05) {
      name += step.cause ? part_label(name_of(*step.cause).id, name_of(*step.cause).label)
                         : part_label("compute", "more GPU work");
      name += tag_if("span.where", step.place.where);
    }
    table.add({{tag("div.inline", name), step.number},
               seconds_cell(step.duration_s),
               {fmt::format("{:.2f}×", ratio), ratio}});
  }
  return table.finish();
}

Markup timeline_buttons(const Report& report, const timeline::Run& run) {
  Markup links;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (const std::optional<timeline::Bookmark>& bookmark = run.cases[i]) {
      links += timeline_link(fmt::format("finding-{}", i + 1), *bookmark,
                             fmt::format("{}. {}", i + 1, report.findings[i].id));
    }
  }
  if (run.typical_step) links += timeline_link("typical-step", *run.typical_step, "Typical step");
  if (!run.slow_steps.empty())
    links += timeline_link("slow-step-1", run.slow_steps[0], "Slowest step");
  const auto button = [](const char* action, const char* text, const char* label) {
    return tag("button", Attribute{"data-action", action}, Attribute{"aria-label", label}, text);
  };
  return tag("div.tools.scripted", links, button("whole", "Whole run", "Whole run"),
             tag("span.spacer"), button("out", "−", "Zoom out"), button("in", "+", "Zoom in"));
}

}  // namespace

Markup timeline_link(const std::string& id, const timeline::Bookmark& bookmark,
                     const Markup& text) {
  return tag("a", Attribute{"href", "#" + id}, Attribute{"data-what", bookmark.what},
             Attribute{"data-gpu", std::to_string(bookmark.gpu)},
             Attribute{"data-start", std::to_string(bookmark.time.start)},
             Attribute{"data-end", std::to_string(bookmark.time.end)}, text);
}

Markup counters_section(const Report& report) {
  if (!report.timeline || report.gpus.empty()) return {};
  return concat(tag("div", Attribute{"id", "counter-charts"}), needs_script());
}

Markup steps_section(const Report& report) {
  if (!report.steps) return step_kind_table(report);
  const Steps& steps = *report.steps;
  Steps without_slowest = steps;
  without_slowest.slowest.clear();
  Markup chart;
  if (report.timeline && report.timeline->steps) {
    chart = concat(tag("div", Attribute{"id", "step-chart"}), needs_script(),
                   tag_if("p.remark", slowdown_text(report)));
  }
  return concat(tag("p.lead", step_times_text(without_slowest, report.trace)), chart,
                step_kind_table(report), slow_step_table(report, steps));
}

Markup timeline_section(const Report& report) {
  if (!report.timeline) return {};
  const timeline::Run& run = *report.timeline;
  const Contents contents = contents_of(run);
  if (!contents.has_trace) return {};
  std::string clocks;
  if (run.files.size() > 1) {
    clocks = run.shares_a_clock
                 ? " Files are aligned by their hosts' clocks, and only as well as those agree."
                 : " The files have no clock in common: each is shown from its own start.";
  }
  return concat(timeline_buttons(report, run), tag("div", Attribute{"id", "timeline-view"}),
                needs_script(), tag("p.remark", detail_text(contents), clocks));
}

Markup summary_section(const Report& report) {
  Markup items;
  const auto add = [&](const std::string& text) { items += tag_if("li", text); };
  if (const std::optional<double> coverage = report.trace.coverage; coverage > 0.0) {
    add(*coverage < 1 ? fmt::format("The trace covers {:.1f}% of the GPU's time. The rest is shown "
                                    "as not traced, never as idle.",
                                    std::floor(*coverage * 1000) / 10)
                      : "The trace has no holes.");
  }
  if (!report.timeline) {
    add("This report holds no timeline, so the page has no charts over time.");
  } else {
    const Contents contents = contents_of(*report.timeline);
    if (contents.has_trace) add(detail_text(contents));
    if (!contents.detail_is_whole) {
      add("Findings, shares and tables come from the whole trace, not only from that part.");
    }
    add(slowdown_text(report));
    if (contents.most_readings_in_a_point > 1) {
      add(
          fmt::format("A point of a chart is the mean of up to {} readings, in a band from their "
                      "lowest to their highest.",
                      format_whole(contents.most_readings_in_a_point)));
    }
    const std::optional<timeline::StepHistory>& steps = report.timeline->steps;
    if (steps && steps->groups.front().count > 1) {
      add(fmt::format("A bar of the step chart is the mean of up to {}.",
                      format_count(steps->groups.front().count, "step")));
    }
  }
  if (report.replay) add("Replay: " + replay_text(*report.replay) + ".");
  if (report.cpu_s || report.peak_rss_bytes) add("Host: " + host_use_text(report) + ".");
  add("Written by gpuwhy " GPUWHY_VERSION ". The page loads nothing from the network.");
  return tag("ul.plain", items);
}

}  // namespace gpuwhy::html
