#include "recording/import/waits.hpp"

#include <algorithm>
#include <tuple>

#include "recording/import/event_names.hpp"
#include "recording/import/launches.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// Each stream's operations, in the order of their launches.
class StreamOrder {
 public:
  explicit StreamOrder(const std::vector<GpuOp>& ops) {
    for (const GpuOp& op : ops) {
      if (op.correlation != 0) ops_.push_back(&op);
    }
    std::ranges::sort(ops_, {}, [](const GpuOp* op) {
      return std::pair{position_of(op), op->start};
    });
  }

  /// Whether the times allow that the wait was for all work launched before it into `source`.
  bool allows(const Wait& wait, std::uint32_t source, const HostCall* call) const {
    const auto after = first_from(wait, source);
    if (after == ops_.begin() || !is_in(after[-1], wait, source)) return true;
    const Nanos done = after[-1]->end;
    if (wait.kind == DependencyKind::event_sync) return done <= call->end;
    const auto next = first_from(wait, wait.stream);
    return next == ops_.end() || !is_in(*next, wait, wait.stream) || done <= (*next)->start;
  }

 private:
  using Position = std::tuple<ProcessId, std::uint32_t, Correlation>;

  static Position position_of(const GpuOp* op) {
    return {op->process, op->stream, op->correlation};
  }
  static bool is_in(const GpuOp* op, const Wait& wait, std::uint32_t stream) {
    return op->process == wait.process && op->stream == stream;
  }
  std::vector<const GpuOp*>::const_iterator first_from(const Wait& wait,
                                                       std::uint32_t stream) const {
    return std::ranges::lower_bound(ops_, Position{wait.process, stream, wait.correlation}, {},
                                    position_of);
  }

  std::vector<const GpuOp*> ops_;
};

class DependencyMaker {
 public:
  explicit DependencyMaker(EventTables& tables) : tables_{tables}, calls_{tables} {}

  void add(const Wait& wait) {
    if (wait.correlation == 0) return;
    if (wait.kind == DependencyKind::event_record) return add_record(wait, std::nullopt);
    HostCall* call = calls_.of(wait);
    if (wait.kind != DependencyKind::stream_wait) {
      // CUPTI reports a successful cudaEventQuery as a sync too, although it waits for nothing.
      if (call == nullptr || contains(tables_.catalog.names[call->name], "Query")) return;
      if (call->kind == CallKind::other) call->kind = CallKind::sync;
    }
    Dependency row = wait;
    if (call != nullptr) row.start = call->start;
    if (wait.record_stream) add_record_of(wait, row, call);
    tables_.rows<Dependency>().push_back(row);
  }

 private:
  /// Each record becomes an event of its own, since the trace lacks those that nothing waits for.
  void add_record_of(const Wait& wait, Dependency& row, const HostCall* call) {
    Dependency record{row.start,           wait.correlation, wait.correlation,
                      *wait.record_stream, wait.process,     DependencyKind::event_record};
    if (wait.record_call != 0 && is_later(wait.correlation, wait.record_call)) {
      row.event = record.event = record.correlation = wait.record_call;
      return add_record(record, row.start);
    }
    // Early releases of PyTorch name no call, or the event's last. Most records come just before
    // their wait, as in Stream.wait_stream.
    row.event = record.event;
    if (!streams_) streams_.emplace(tables_.rows<GpuOp>());
    if (streams_->allows(wait, record.stream, call)) tables_.rows<Dependency>().push_back(record);
  }

  /// Some traces leave out the calls that record, so the one before may have to give the time.
  void add_record(Dependency record, std::optional<Nanos> latest) {
    const HostCall* call = calls_.of(record);
    if (call == nullptr) call = calls_.before(record);
    if (call == nullptr && !latest) return;
    record.start = std::min(call != nullptr ? call->start : *latest, latest.value_or(INT64_MAX));
    tables_.rows<Dependency>().push_back(record);
  }

  EventTables& tables_;
  CallsByCorrelation calls_;
  std::optional<StreamOrder> streams_;
};

}  // namespace

void add_dependencies(std::span<const Wait> waits, EventTables& tables) {
  std::vector<Dependency>& rows = tables.rows<Dependency>();
  if (!waits.empty()) {
    DependencyMaker maker{tables};
    for (const Wait& wait : waits) maker.add(wait);
  }
  for (const HostCall& call : tables.rows<HostCall>()) {
    if (call.kind == CallKind::sync && call.correlation != 0 &&
        waits_for_device(tables.catalog.names[call.name])) {
      rows.push_back(
          {call.start, 0, call.correlation, 0, call.process, DependencyKind::device_sync});
    }
  }
  const auto identity = [](const Dependency& row) { return std::pair{launch_key(row), row.kind}; };
  std::ranges::sort(rows, {}, [&](const Dependency& row) {
    return std::pair{identity(row), row.start};
  });
  rows.erase(std::ranges::unique(rows, {}, identity).begin(), rows.end());
}

}  // namespace gpuwhy::recording
