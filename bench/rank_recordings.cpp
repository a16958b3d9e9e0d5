// Writes the recordings of a data-parallel job by varying a real one, for bench/ranks.py.
// Usage: rank_recordings SOURCE FOLDER RANKS SECONDS SLOW_RANK MISSING_RANK
//
// SOURCE is a whole trace of one process's loop. The last kernel of each step becomes an
// all-reduce, which lasts until the slow rank has caught up. The tracer's own schedule, at its
// default budget, places the trace windows, and each is a random stretch of the real steps.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <stdexcept>

#include "analysis/segment/plan.hpp"
#include "copy_catalog.hpp"
#include "model/memory_source.hpp"
#include "recording/open.hpp"
#include "support/files.hpp"
#include "tracer/windows/budget_schedule.hpp"

namespace gpuwhy {
namespace {

/// In real steps: how long the slow rank computes, and how long every rank's step then takes.
constexpr double slow_pace = 1.35;
constexpr double step_pace = 1.5;
constexpr double most_pace_spread = 0.02;
constexpr int ranks_on_a_host = 8;
/// Ranks take these in turn, since making one for each would take a quarter of an hour.
constexpr int variations = 61;
/// As in `gpuwhy run`.
constexpr double default_budget = 0.01;
constexpr Nanos reading_interval = 100 * millisecond;
constexpr Nanos flush_interval = second;

struct RealJob {
  struct Step {
    Interval time;
    Nanos all_reduce_start = 0;
    std::size_t first_op = 0;
  };

  explicit RealJob(const EventSource& source) {
    tables.catalog = source.catalog();
    for_each_table([&]<class Row>() {
      for (Cursor rows{source.rows<Row>()}; const Row* row = rows.next();)
        tables.rows<Row>().push_back(*row);
    });
    for (const HostCall& call : tables.rows<HostCall>())
      launched.emplace(call.correlation, call.start);
    std::vector<GpuOp>& ops = tables.rows<GpuOp>();
    const auto position = [&](Nanos time) {
      return std::ranges::lower_bound(ops, time, {}, &GpuOp::start);
    };
    tables.catalog.names.emplace_back("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    Survey survey = survey_file(source, {});
    const Plans plans = make_plans(source, survey);
    for (const Segment& step : plans.gpus.begin()->second.timed_steps()) {
      auto last = position(step.time.end) - 1;
      while (last->kind != OpKind::kernel) --last;
      last->name = NameId(tables.catalog.names.size() - 1);
      steps.push_back(
          {step.time, last->start, std::size_t(position(step.time.start) - ops.begin())});
      all_reduce_ns.push_back(last->end - last->start);
    }
    if (steps.size() < 16 || !tables.rows<Hole>().empty())
      throw std::runtime_error{"the source must be a whole trace of at least 16 steps"};
    step_ops = (steps.back().first_op - steps[0].first_op) / (steps.size() - 1);
    step_ns = Nanos(step_pace * double(loop().length()) / double(steps.size()));
  }

  Interval loop() const { return {steps[0].time.start, steps.back().time.end}; }

  /// Where a real time lies for a rank that computes `pace` times as long. Order is kept.
  Nanos varied(Nanos time, double pace) const {
    if (time <= loop().start) return time;
    if (time >= loop().end) return time - loop().length() + std::ssize(steps) * step_ns;
    const auto at =
        std::ranges::upper_bound(steps, time, {}, [](auto& step) { return step.time.start; }) -
        steps.begin() - 1;
    const Step& step = steps[at];
    const Nanos start = loop().start + at * step_ns;
    const Nanos all_reduce_end = std::min(step.time.end, step.all_reduce_start + all_reduce_ns[at]);
    if (time >= all_reduce_end) return start + step_ns - (step.time.end - time);
    // A step that was slow in the real run must still fit.
    pace = std::min(pace, double(step_ns) / double(step.time.length()));
    return start + Nanos(pace * double(time - step.time.start));
  }

  EventTables tables;
  std::unordered_map<Correlation, Nanos> launched;
  std::vector<Step> steps;
  std::vector<Nanos> all_reduce_ns;
  std::size_t step_ops = 0;
  Nanos step_ns = 0;
};

/// One rank's rows. Launches are numbered through the whole run.
class Rank {
 public:
  Rank(const RealJob& real, int seed, bool is_slow) : real_{real}, random_(seed) {
    const double pace =
        is_slow ? slow_pace
                : 1 + most_pace_spread * std::uniform_real_distribution{-1.0, 1.0}(random_);
    varied_ = real.tables;
    for_each_table([&]<class Row>() {
      for (Row& row : varied_.rows<Row>()) {
        row.start = real.varied(row.start, pace);
        if constexpr (HasEnd<Row>) row.end = real.varied(row.end, pace);
      }
    });
    for (const GpuOp& op : varied_.rows<GpuOp>())
      launch_times_.push_back(real.varied(real.launched.at(op.correlation), pace));
  }

  /// Returns the time at which the job ends.
  Nanos run(Nanos length) {
    BudgetSchedule schedule{default_budget, 0};
    const RecentWork work{.step_launches = std::uint32_t(real_.step_ops)};
    const auto moment = [&](std::uint64_t launch) {
      return Moment{time_of(launch), time_of(launch), launch};
    };
    const std::uint64_t all = launches_by(length);
    for (std::uint64_t first = 0; first < all;) {
      std::uint64_t last = first;
      for (std::uint64_t due = 0; (due = schedule.review(moment(last), work).launches) > last;)
        last = due;
      add_window(first, last);
      first = std::max(last + 2 * real_.step_ops,
                       launches_by(schedule.switched(false, moment(last)).time));
      schedule.switched(true, moment(first));
      untraced_ = std::min(first, std::max(all, last)) - last;
    }
    const Nanos end = std::max(length, paused_ + reading_interval);
    add_pause(end);
    repeat_readings<GpuReading>(&GpuReading::energy_j, end);
    repeat_readings<HostReading>(&HostReading::cpu_s, end);
    return end;
  }

  const EventTables& tables() const { return tables_; }

 private:
  Nanos time_of(std::uint64_t launch) const {
    const double steps =
        (double(launch) - double(real_.steps[0].first_op)) / double(real_.step_ops);
    return real_.loop().start + Nanos(std::max(0.0, steps) * double(real_.step_ns));
  }
  std::uint64_t launches_by(Nanos time) const {
    return real_.steps[0].first_op +
           std::max<Nanos>(0, time - real_.loop().start) * real_.step_ops / real_.step_ns;
  }

  void add_window(std::uint64_t first, std::uint64_t last) {
    std::size_t from = 0;
    Nanos shift = 0;
    if (first > 0) {
      const auto [step, part] =
          std::lldiv(std::int64_t(first - real_.steps[0].first_op), std::int64_t(real_.step_ops));
      const std::size_t room = real_.steps.size() - (last - first) / real_.step_ops - 2;
      const auto real_step = std::int64_t(random_() % room);
      from = real_.steps[real_step].first_op + part;
      shift = (step - real_step) * real_.step_ns;
    }
    const std::vector<GpuOp>& ops = varied_.rows<GpuOp>();
    const std::size_t to = from + last - first;
    const Interval host{first > 0 ? launch_times_.at(from) : -max_time, launch_times_.at(to)};
    const Correlation renumbering =
        first > 0 ? last_traced_ + Correlation(untraced_) - ops[from].correlation : 0;
    if (first > 0) add_pause(host.start + shift);
    const auto add = [&]<class Row>(Row row) {
      row.start += shift;
      if constexpr (HasEnd<Row>) row.end += shift;
      if constexpr (HasCorrelation<Row>) row.correlation += row.correlation != 0 ? renumbering : 0;
      tables_.rows<Row>().push_back(row);
    };
    for (const GpuOp& op : std::span{ops}.subspan(from, to - from)) add(op);
    for_each_table([&]<class Row>() {
      if constexpr (HasProcess<Row> && !std::is_same_v<Row, GpuOp>) {
        const std::vector<Row>& rows = varied_.rows<Row>();
        auto row = std::ranges::lower_bound(rows, host.start, {}, &Row::start);
        // The allocator has all that it needs after the first steps.
        if (first > 0 && std::is_same_v<Row, MemoryEvent>) return;
        for (; row != rows.end() && row->start < host.end; ++row) add(*row);
      }
    });
    last_traced_ = ops[to - 1].correlation + renumbering;
    paused_ = host.end + shift;
  }

  /// The tracer reports a pause in pieces.
  void add_pause(Nanos end) {
    for (Nanos start = paused_; start < end; start += reading_interval) {
      const Nanos until = std::min(end, start + reading_interval);
      const auto launches = [&](Nanos time) {
        return untraced_ * (time - paused_) / (end - paused_);
      };
      tables_.rows<Hole>().push_back({.start = start,
                                      .end = until,
                                      .reason = HoleReason::switched_off,
                                      .correlation = last_traced_,
                                      .launches = launches(until) - launches(start)});
    }
  }

  /// Those of the start-up, then random ones of the loop. `total` is the member that only grows.
  template <class Row>
  void repeat_readings(std::optional<double> Row::*total, Nanos end) {
    const std::vector<Row>& real = real_.tables.rows<Row>();
    const auto first = std::ranges::lower_bound(real, real_.loop().start, {}, &Row::start);
    const auto last = std::ranges::lower_bound(real, real_.loop().end, {}, &Row::start);
    std::vector<Row>& rows = tables_.rows<Row>();
    rows.assign(real.begin(), first);
    double sum = 0;
    for (const Row& row : rows) sum = (row.*total).value_or(sum);
    for (Nanos time = first->start; time < end; time += reading_interval) {
      const auto chosen = first + random_() % (last - first);
      Row row = *chosen;
      row.start = time;
      auto before = chosen - 1;
      while (before > real.begin() && !((*before).*total)) --before;
      if (row.*total) sum += *(row.*total) - ((*before).*total).value_or(0);
      if (row.*total) row.*total = sum;
      rows.push_back(row);
    }
  }

  const RealJob& real_;
  std::mt19937_64 random_;
  EventTables varied_;
  std::vector<Nanos> launch_times_;  ///< Of each operation.
  EventTables tables_;
  Correlation last_traced_ = 0;
  Nanos paused_ = 0;
  std::uint64_t untraced_ = 0;  ///< Launches since then.
};

/// The chunks of a rank's rows, and its length.
struct Variation {
  std::string chunks;
  Nanos end = 0;
};

Variation make_variation(const RealJob& real, int seed, bool is_slow, Nanos length) {
  Rank rank{real, seed, is_slow};
  const Nanos end = rank.run(length);
  const FileDescriptor file{::memfd_create("rank", 0)};
  RecordingWriter writer{FileDescriptor{::dup(file.get())}, real.tables.catalog.run};
  copy_catalog(real.tables.catalog, writer);
  writer.flush();
  const off_t first = ::lseek(file.get(), 0, SEEK_CUR);
  std::map<TableNumber, std::size_t> written;
  for (Nanos time = 0; time <= end + flush_interval; time += flush_interval) {
    for_each_table([&]<class Row>() {
      const auto rest = std::span{rank.tables().rows<Row>()}.subspan(written[Row::table]);
      const auto due = std::ranges::find_if(rest, [&](const Row& row) { return row.start > time; });
      writer.append<Row>({rest.begin(), due});
      written[Row::table] += due - rest.begin();
    });
    writer.flush();
  }
  std::string chunks(::lseek(file.get(), 0, SEEK_CUR) - first, '\0');
  if (::pread(file.get(), chunks.data(), chunks.size(), first) != std::ssize(chunks))
    throw std::runtime_error{error_text(errno)};
  return {std::move(chunks), end};
}

void write_rank(Catalog catalog, const Variation& rows, int rank, int ranks,
                const std::string& path) {
  catalog.run.rank = rank;
  catalog.run.world_size = ranks;
  catalog.run.hostname = fmt::format("node{:03}", rank / ranks_on_a_host);
  catalog.run.command = {"python", "train.py",
                         fmt::format("--local-rank={}", rank % ranks_on_a_host)};
  catalog.gpus.at(0).index = rank % ranks_on_a_host;
  catalog.gpus[0].uuid = fmt::format("GPU-{:08}", rank);
  for (ProcessInfo& process : catalog.processes) process.rank = rank;
  const FileDescriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644)};
  RecordingWriter writer{FileDescriptor{::dup(file.get())}, catalog.run};
  copy_catalog(catalog, writer);
  writer.flush();
  if (const int error = write_all(file.get(), rows.chunks))
    throw std::runtime_error{error_text(error)};
  writer.finish({.wall = rows.end});
  if (const auto failure = writer.failure()) throw std::runtime_error{*failure};
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) try {
  using namespace gpuwhy;
  if (count != 7)
    throw std::runtime_error{
        "usage: rank_recordings SOURCE FOLDER RANKS SECONDS SLOW_RANK MISSING_RANK"};
  const RealJob real{*open_events(arguments[1])};
  const int ranks = std::stoi(arguments[3]);
  const Nanos length = std::stoi(arguments[4]) * second;
  const int slow = std::stoi(arguments[5]);
  const auto write = [&](int rank, const Variation& rows) {
    if (rank == std::stoi(arguments[6])) return;
    write_rank(real.tables.catalog, rows, rank, ranks,
               fmt::format("{}/rank-{}.gpuwhy", arguments[2], rank));
  };
  for (int seed = 0; seed < std::min(ranks, variations); ++seed) {
    const Variation rows = make_variation(real, seed, false, length);
    for (int rank = seed; rank < ranks; rank += variations) write(rank, rows);
  }
  write(slow, make_variation(real, variations, true, length));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rank_recordings: %s\n", error.what());
  return 2;
}
