#include "cli/job_findings.hpp"

#include "analysis/analysis.hpp"
#include "analysis/over_time/running_job.hpp"
#include "recording/open.hpp"
#include "run/status_socket.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::chrono::seconds least_finding_lifetime{5};
/// An answer is kept for this many times the time that it took.
constexpr int lifetime_per_analysis = 50;

struct KnownFinding {
  std::string text;
  SampleClock::time_point until;
};

std::string first_finding_of(const RunningJob& job) try {
  const std::optional<JobSnapshot> snapshot = job.snapshot();
  if (!snapshot) return "";
  const auto source = open_events(snapshot->path());
  Analysis analysis;
  analysis.add(*source);
  const Report report = analysis.report();
  if (report.failure) return report.failure->title;
  if (const Nanos stall = stalled_for(*source, snapshot->now, report); stall > 0)
    return "No GPU work for " + format_seconds(to_seconds(stall));
  if (!report.findings.empty()) return report.findings.front().title;
  return report.steady.total > 0 ? "No findings" : "Nothing traced";
} catch (const std::exception&) {
  return "n/a";
}

}  // namespace

top::FindingLookup job_finding_lookup() {
  return [known = std::map<std::string, KnownFinding>{}](std::int64_t pid) mutable {
    const SampleClock::time_point began = SampleClock::now();
    std::erase_if(known, [&](const auto& each) { return each.second.until < began; });
    for (const RunningJob& job : jobs_of_process(pid)) {
      const auto [entry, is_new] = known.try_emplace(job.socket);
      auto& [text, until] = entry->second;
      if (is_new) {
        text = first_finding_of(job);
        until =
            began + least_finding_lifetime + (SampleClock::now() - began) * lifetime_per_analysis;
      }
      if (!text.empty()) return text;
    }
    return std::string{};
  };
}

}  // namespace gpuwhy
