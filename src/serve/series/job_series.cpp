#include "serve/series/job_series.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

/// A report ends with the last step, and would show a job that has stopped at its old speed.
Nanos stall_of(const RecentJob& job) {
  const double step_s = job.report.steps ? job.report.steps->p95_s : 0;
  return !job.worked || to_seconds(job.silence) > std::max(1.0, 2 * step_s) ? job.silence : 0;
}

void add_time_split(Page& page, const Labels& labels, const TimeSplit& time) {
  if (time.traced() <= 0) return;
  page.gauge("gpuwhy_job_gpu_busy_ratio", "Share of the window with the job's work on the GPU.",
             labels, time.share(time.busy()));
  for (const IdleCauseName& name : idle_causes) {
    page.gauge("gpuwhy_job_gpu_idle_ratio", "Share of the window that the GPU was idle, by cause.",
               labels.with("cause", name.id), time.share(time.idle[name.cause]));
  }
}

}  // namespace

void add_job_series(Page& page, const RecentJob& job) {
  const Report& report = job.report;
  const Nanos stall = stall_of(job);
  page.gauge("gpuwhy_job_window_seconds", "The recent time that the job's series cover.", {},
             to_seconds(job.window));
  Nanos working = 0;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.trace) continue;
    TimeSplit time = job.worked ? gpu.trace->steady : TimeSplit{};
    working = std::max(working, time.total);
    time.total += stall;
    time.idle[IdleCause::unknown] += stall;
    add_time_split(page,
                   Labels{}
                       .with("gpu", gpu.gpu.index ? std::to_string(*gpu.gpu.index) : "")
                       .with("uuid", gpu.gpu.uuid),
                   time);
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
