#include "analysis/timeline/collector.hpp"

#include <bit>
#include <cmath>

#include "analysis/timeline/bookmarks.hpp"
#include "analysis/timeline/detail_reader.hpp"
#include "analysis/timeline/readings.hpp"

namespace gpuwhy::timeline {
namespace {

/// However many GPUs there are, each keeps this many bins and groups of readings.
constexpr std::size_t least_points = 64;
/// More bins than a screen can show at a zoom of eight would only make the page larger.
constexpr std::size_t most_bins = 16'384;
/// Until the findings say which files matter, this many times more detail is kept.
constexpr std::size_t spare_detail = 4;
constexpr double anchor_weight = 6;
constexpr double case_weight = 3;

std::size_t share_of(std::size_t limit, std::size_t gpus) {
  return std::max(least_points, limit / std::max<std::size_t>(1, gpus));
}

/// From the job's start, or an imported trace's first event, to its end.
Interval extent_of(const PlannedFile& file) {
  const Catalog& catalog = file.source.catalog();
  if (catalog.range.time != all_time) return catalog.range.time;
  Interval extent{0, catalog.end ? catalog.end->wall : 0};
  if (Cursor ops{file.source.rows<GpuOp>()}; const GpuOp* first = ops.next()) {
    extent.start = std::min(extent.start, first->start);
  }
  for (const auto& [lane, surveyed] : file.survey.lanes) {
    extent.end = std::max(extent.end, surveyed.span.end);
    for (const Interval hole : file.survey.holes.of(lane))
      extent.end = std::max(extent.end, hole.end);
  }
  if (!catalog.end) {
    for (Cursor rows{file.source.rows<GpuReading>()}; const GpuReading* row = rows.next();) {
      extent.end = std::max(extent.end, row->start);
    }
  }
  return extent;
}

void coarsen(Overview& gpu, std::size_t most) {
  for (; gpu.bins.size() > most; gpu.bin_width *= 2) {
    std::vector<TimeSplit> pairs((gpu.bins.size() + 1) / 2);
    for (std::size_t i = 0; i < gpu.bins.size(); ++i) pairs[i / 2] += gpu.bins[i];
    gpu.bins = std::move(pairs);
  }
}

bool holds_gpu(const File& file, std::size_t position) {
  return std::any_of(file.gpus.begin(), file.gpus.end(),
                     [&](const Overview& gpu) { return gpu.position == position; });
}

/// Shares the rows among the files by the weight of their bookmarks.
void keep_what_is_bookmarked(Run& run, std::optional<Nanos> anchor, std::size_t most_rows) {
  std::vector<std::vector<Focus>> foci(run.files.size());
  std::vector<double> weights(run.files.size());
  double all_weight = 0;
  std::size_t all_rows = 0;
  for (std::size_t i = 0; i < run.files.size(); ++i) {
    const File& file = run.files[i];
    const auto add = [&](const std::optional<Bookmark>& bookmark, double weight) {
      if (bookmark && holds_gpu(file, bookmark->gpu)) {
        foci[i].push_back({bookmark->time.middle(), weight});
      }
    };
    // The more ranks there are, the less each needs of the common moment.
    foci[i].push_back({anchor ? *anchor - file.offset : file.extent.middle(),
                       anchor_weight / std::sqrt(static_cast<double>(run.files.size()))});
    for (const std::optional<Bookmark>& bookmark : run.cases) add(bookmark, case_weight);
    for (const Bookmark& step : run.slow_steps) add(step, 1);
    add(run.typical_step, 1);
    for (const Focus& focus : foci[i]) weights[i] += focus.weight;
    all_weight += weights[i];
    all_rows += file.detail.rows();
  }
  for (std::size_t i = 0; all_rows > most_rows && i < run.files.size(); ++i) {
    const double rows = static_cast<double>(most_rows) * weights[i] / all_weight;
    narrow(run.files[i].detail, foci[i], static_cast<std::size_t>(rows));
  }
}

}  // namespace

SweepWatchers Collector::begin(const PlannedFile& surveyed) {
  const Catalog& catalog = surveyed.source.catalog();
  File& file = run_.files.emplace_back(File{extent_of(surveyed), 0, catalog.processes});
  place_on_common_clock(file, catalog.run.started_unix_ns);

  // The busiest GPU comes first, and so sets the anchor.
  std::vector<std::pair<double, GpuId>> by_work;
  by_work.reserve(surveyed.survey.lanes.size());
  for (const auto& [lane, work] : surveyed.survey.lanes) {
    by_work.emplace_back(-work.op_ns, lane.second);
  }
  std::sort(by_work.begin(), by_work.end());
  Limits limits = limits_;
  limits.bins = std::min(most_bins, share_of(limits_.bins, catalog.gpus.size()));
  std::optional<Nanos> anchor;
  if (anchor_) anchor = *anchor_ - file.offset;
  SweepWatchers watchers;
  for (const auto& [work, gpu] : by_work) {
    const auto watcher = watchers_.try_emplace(gpu, surveyed, gpu, file.extent, limits, anchor);
    watchers[gpu] = &watcher.first->second;
  }
  if (anchor) anchor_ = *anchor + file.offset;
  return watchers;
}

void Collector::place_on_common_clock(File& file, std::optional<std::int64_t> started_unix_ns) {
  if (run_.files.size() == 1) {
    first_started_unix_ns_ = started_unix_ns;
    return;
  }
  const Interval first = run_.files.front().extent;
  // Ranks of one job run at the same time, so files that do not are on different clocks.
  run_.shares_a_clock &= started_unix_ns > 0 && first_started_unix_ns_ > 0;
  if (run_.shares_a_clock) {
    file.offset = started_unix_ns.value_or(0) - first_started_unix_ns_.value_or(0);
    run_.shares_a_clock =
        file.offset < first.end - file.extent.start && file.offset > first.start - file.extent.end;
  }
  if (run_.shares_a_clock) return;
  for (File& each : run_.files) each.offset = 0;
}

void Collector::add(const PlannedFile& surveyed, const Summary& summary, std::size_t first_gpu) {
  File& file = run_.files.back();
  const std::size_t first_candidate = candidates_.size();
  for (std::size_t position = first_gpu; position < summary.gpus.size(); ++position) {
    Overview& gpu = file.gpus.emplace_back(Overview{summary.gpus[position].id, position});
    if (watchers_.contains(gpu.id)) add_traced_gpu(gpu, summary);
  }
  add_readings(surveyed.source, summary, share_of(limits_.reading_groups, file.gpus.size()), file);
  for (const BookmarkCandidate& candidate : find_moments(surveyed.source, summary, file))
    candidates_.push_back(candidate);
  add_detail(surveyed, file, first_candidate);
  watchers_.clear();

  coarsen_overviews(summary.gpus.size());
  // Halving now and then is cheaper than trimming every file after each.
  const std::size_t rows = spare_detail * limits_.detail_rows / std::bit_ceil(run_.files.size());
  for (std::size_t i = 0; i < run_.files.size(); ++i) narrow(run_.files[i].detail, foci_[i], rows);
}

void Collector::add_traced_gpu(Overview& gpu, const Summary& summary) {
  OverviewWatcher& watcher = watchers_.at(gpu.id);
  watcher.finish(summary.gpus[gpu.position].span, gpu);
  for (BookmarkCandidate candidate : watcher.candidates()) {
    candidate.gpu = gpu.position;
    candidates_.push_back(candidate);
  }
  if (summary.lead() != &summary.gpus[gpu.position]) return;
  run_.steps = watcher.step_history();
  if (run_.steps) run_.steps->gpu = gpu.position;
}

void Collector::add_detail(const PlannedFile& surveyed, File& file, std::size_t first_candidate) {
  std::vector<Focus>& foci = foci_.emplace_back();
  if (watchers_.empty()) return;
  foci.push_back({anchor_ ? *anchor_ - file.offset : file.extent.middle(), anchor_weight});
  for (const BookmarkCandidate& candidate : std::span{candidates_}.subspan(first_candidate)) {
    const bool is_landmark = std::holds_alternative<Landmark>(candidate.subject);
    const double weight = is_landmark ? 1 : case_weight;
    foci.push_back({candidate.time.middle(), weight / static_cast<double>(watchers_.size())});
  }
  const OverviewWatcher& any = watchers_.begin()->second;
  std::vector<std::uint64_t> op_counts(any.op_counts().size());
  for (const auto& [gpu, watcher] : watchers_) {
    for (std::size_t bin = 0; bin < op_counts.size(); ++bin) {
      op_counts[bin] += watcher.op_counts()[bin];
      file.op_count += watcher.op_counts()[bin];
    }
  }
  const std::size_t rows = std::min(
      limits_.detail_rows, spare_detail * limits_.detail_rows / std::bit_ceil(run_.files.size()));
  file.detail =
      read_detail(surveyed, file.gpus,
                  rough_windows(foci, rows, op_counts, file.extent, any.bin_width()), foci, rows);
}

void Collector::coarsen_overviews(std::size_t gpus) {
  for (File& file : run_.files) {
    coarsen(file.host_readings, share_of(limits_.reading_groups, gpus));
    for (Overview& gpu : file.gpus) {
      coarsen(gpu, share_of(limits_.bins, gpus));
      coarsen(gpu.readings, share_of(limits_.reading_groups, gpus));
    }
  }
}

std::shared_ptr<const Run> Collector::finish(const Summary& summary,
                                             const std::vector<Diagnosis>& findings) const {
  const auto run = std::make_shared<Run>(run_);
  add_bookmarks(candidates_, summary, findings, *run);
  keep_what_is_bookmarked(*run, anchor_, limits_.detail_rows);
  return run;
}

}  // namespace gpuwhy::timeline
