#include "serve/series/job_series.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

/// The stall takes its share of the window, and `time` stands for the rest.
void add_time_split(Page& page, const Labels& labels, const TimeSplit& time, Nanos stall,
                    bool is_traced_in_windows) {
  // Between the windows, which is most of the time, tracing costs the job nothing.
  const Nanos left_out = is_traced_in_windows ? time.idle[IdleCause::tracer] : 0;
  const Nanos known = time.traced() - left_out;
  if (known <= 0 && stall <= 0) return;
  const double stalled = known > 0 ? double(stall) / double(time.total + stall) : 1;
  const auto share = [&](Nanos part) {
    return known > 0 ? (1 - stalled) * double(part) / double(known) : 0;
  };
  page.gauge("gpuwhy_job_gpu_busy_ratio", "Share of the window with the job's work on the GPU.",
             labels, share(time.busy()));
  for (const IdleCauseName& name : idle_causes) {
    const Nanos idle = time.idle[name.cause] - (name.cause == IdleCause::tracer ? left_out : 0);
    page.gauge("gpuwhy_job_gpu_idle_ratio", "Share of the window that the GPU was idle, by cause.",
               labels.with("cause", name.id),
               share(idle) + (name.cause == IdleCause::unknown ? stalled : 0));
  }
}

}  // namespace

void add_job_series(Page& page, const RecentJob& job) {
  if (!job.report) return;
  const Report& report = *job.report;
  const Nanos stall = job.stall();
  page.gauge("gpuwhy_job_window_seconds", "The recent time that the job's series cover.", {},
             to_seconds(job.window));
  Nanos working = 0;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.trace) continue;
    const TimeSplit time = job.worked ? gpu.trace->steady : TimeSplit{};
    working = std::max(working, time.total);
    add_time_split(page,
                   Labels{}
                       .with("gpu", gpu.gpu.index ? std::to_string(*gpu.gpu.index) : "")
                       .with("uuid", gpu.gpu.uuid),
                   time, stall, report.trace.extrapolation.has_value());
  }
  if (working + stall > 0) {
    page.gauge("gpuwhy_job_throughput", "Steps, items or kernels a second, as the unit says.",
               Labels{}.with("unit", report.stats.throughput_unit),
               scaled(report.stats.throughput, to_seconds(working) / to_seconds(working + stall)));
    page.gauge("gpuwhy_job_stalled_seconds", "Time in the window since the job stopped its work.",
               {}, to_seconds(stall));
  }
  if (!job.worked) return;
  if (report.steps) {
    page.gauge("gpuwhy_job_step_seconds", "The mean time of a step.", {}, report.steps->mean_s);
  }
  page.gauge("gpuwhy_job_trace_coverage_ratio", "Share of the window that was traced.", {},
             report.trace.coverage);
}

}  // namespace gpuwhy
