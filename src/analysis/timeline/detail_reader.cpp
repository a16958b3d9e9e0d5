#include "analysis/timeline/detail_reader.hpp"

#include <deque>

#include "model/call_kind.hpp"
#include "support/kernel_title.hpp"

namespace gpuwhy::timeline {
namespace {

/// Takes rows as they come, and narrows the windows whenever it holds twice too many.
class DetailStore {
 public:
  DetailStore(std::vector<Interval> windows, const std::vector<Focus>& foci, std::size_t most_rows)
      : detail_{.windows = std::move(windows)},
        windows_{detail_.windows},
        foci_{foci},
        most_rows_{most_rows} {}

  bool wants(Nanos start, Nanos end) const { return touches(windows_, start, end); }

  template <class Row>
  void add(std::vector<Row> Detail::*table, const Row& row) {
    if (!wants(row.start, row.end)) return;
    (detail_.*table).push_back(row);
    if (detail_.rows() <= 2 * most_rows_) return;
    narrow(detail_, foci_, most_rows_);
    windows_ = IntervalSet{detail_.windows};
  }

  std::uint32_t place_id(const Place& place) {
    if (place.where.empty()) return 0;
    const auto [known, is_new] = places_.try_emplace(place.where, detail_.places.size());
    if (is_new) detail_.places.push_back({place.where, place.source});
    return known->second;
  }

  Detail finish(const Catalog& catalog) && {
    narrow(detail_, foci_, most_rows_);
    const auto add_names = [&](const auto& rows, const auto& shortened) {
      for (const auto& row : rows) {
        const auto [name, is_new] = detail_.names.try_emplace(row.name);
        if (is_new) name->second = shortened(catalog.names[row.name]);
      }
    };
    add_names(detail_.ranges, std::identity{});
    add_names(detail_.calls, plain_call_name);
    add_names(detail_.ops, kernel_title);
    return std::move(detail_);
  }

 private:
  Detail detail_;
  IntervalSet windows_;
  const std::vector<Focus>& foci_;
  std::size_t most_rows_;
  std::map<std::string, std::uint32_t> places_;
};

class DetailWatcher final : public SweepWatcher {
 public:
  DetailWatcher(DetailStore& store, GpuId gpu, IntervalSet holes)
      : store_{store}, gpu_{gpu}, holes_{std::move(holes)} {}

  void see_op(const GpuOp& op, BusyTime::Layer layer) override {
    if (store_.wants(op.start, op.end)) {
      store_.add(&Detail::ops, {op, layer == BusyTime::communication,
                                op.kind == OpKind::kernel ? "" : copy_kind(op)});
    }
  }

  void see_gap(const ExplainedGap& gap, HostHistory& host) override {
    if (!store_.wants(gap.time.start, gap.time.end)) return;
    const ByCause<Nanos> lengths = gap.by_cause();
    for (const IdleCauseName& name : idle_causes) {
      if (lengths[name.cause] == 0) continue;
      const std::uint32_t place = store_.place_id(place_of(gap, name.cause, host));
      store_.add(&Detail::gaps, {gap.time.start, gap.time.end, lengths[name.cause], place, gpu_,
                                 name.cause, gap.is_counted});
    }
  }

  void see_unexplained_gap(Interval time, IdleCause cause) override {
    split_at_holes(time, holes_, [&](Interval part, bool is_hole) {
      add_plain(part, is_hole ? std::nullopt : std::optional{cause});
    });
  }

  void add_holes_within(Interval time) {
    split_at_holes(time, holes_, [&](Interval part, bool is_hole) {
      if (is_hole) add_plain(part, std::nullopt);
    });
  }

  /// Between windows of tracing, steps go by uncounted.
  void add_steps(const Plan& plan, const std::vector<std::uint64_t>& numbers) {
    for (const Segment& step : plan.segments) {
      if (step.loop != plan.main_loop || step.kind != Piece::step || step.steps != 1 ||
          holes_.overlap(step.time) > 0)
        continue;
      const std::uint64_t number = plan.extrapolation ? 0 : numbers[&step - plan.segments.data()];
      store_.add(&Detail::steps, {step.time.start, step.time.end, number, gpu_});
    }
  }

 private:
  static Place place_of(const ExplainedGap& gap, IdleCause cause, HostHistory& host) {
    // The GPU's own latency is no line's fault.
    if (gap.explanation.was_queued && cause != IdleCause::unknown) return {};
    Blame blame;
    for (const IdlePiece& piece : gap.explanation.pieces) {
      if (gap.cause_of(piece) != cause || piece.length == 0) continue;
      if (piece.blamed.time.length() > 0) blame.add(piece.blamed, piece.length, host);
    }
    return blame.empty() ? Place{} : blame.place(host.catalog());
  }

  void add_plain(Interval time, std::optional<IdleCause> cause) {
    store_.add(&Detail::gaps, {time.start, time.end, time.length(), 0, gpu_, cause});
  }

  DetailStore& store_;
  GpuId gpu_;
  IntervalSet holes_;
};

}  // namespace

Detail read_detail(const PlannedFile& file, const std::vector<Overview>& gpus,
                   std::vector<Interval> windows, const std::vector<Focus>& foci,
                   std::size_t most_rows) {
  const Nanos until = windows.empty() ? -max_time : windows.back().end;
  DetailStore store{std::move(windows), foci, most_rows};
  std::deque<DetailWatcher> owned;
  SweepWatchers watchers;
  for (const Overview& gpu : gpus) {
    if (!gpu.span) continue;
    DetailWatcher& watcher = owned.emplace_back(store, gpu.id, holes_on(file, gpu.id));
    watchers[gpu.id] = &watcher;
    watcher.add_steps(file.plans.gpus.at(gpu.id), step_numbers_on(file, gpu.id));
    watcher.add_holes_within({-max_time, gpu.span->start});
    watcher.add_holes_within({gpu.span->end, max_time});
  }
  const Sweep sweep{file, watchers};
  for (Cursor calls{file.source.rows<HostCall>()}; const HostCall* call = calls.next(until);) {
    store.add(&Detail::calls, *call);
  }
  for (Cursor ranges{file.source.rows<Range>()}; const Range* range = ranges.next(until);) {
    store.add(&Detail::ranges, *range);
  }
  Detail detail = std::move(store).finish(file.source.catalog());
  std::stable_sort(detail.gaps.begin(), detail.gaps.end(),
                   [](const GapPart& a, const GapPart& b) { return a.start < b.start; });
  return detail;
}

}  // namespace gpuwhy::timeline
