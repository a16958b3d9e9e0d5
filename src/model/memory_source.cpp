#include "model/memory_source.hpp"

#include <algorithm>
#include <utility>

namespace gpuwhy {
namespace {

template <class Row>
class WholeTable final : public RowStream<Row> {
 public:
  explicit WholeTable(std::span<const Row> rows) : rows_{rows} {}
  std::span<const Row> next() override { return std::exchange(rows_, {}); }

 private:
  std::span<const Row> rows_;
};

template <class Row>
Rows<Row> stream(const std::vector<Row>& rows) {
  return std::make_unique<WholeTable<Row>>(rows);
}

template <class... Row>
void sort_by_start(std::vector<Row>&... tables) {
  const auto earlier = [](const auto& a, const auto& b) { return a.start < b.start; };
  (std::stable_sort(tables.begin(), tables.end(), earlier), ...);
}

class MemorySource final : public EventSource {
 public:
  explicit MemorySource(EventTables tables) : tables_{std::move(tables)} {}

  const Catalog& catalog() const override { return tables_.catalog; }
  Rows<GpuOp> ops() const override { return stream(tables_.ops); }
  Rows<HostCall> calls() const override { return stream(tables_.calls); }
  Rows<Range> ranges() const override { return stream(tables_.ranges); }
  Rows<StackSample> stack_samples() const override { return stream(tables_.stack_samples); }
  Rows<MemoryEvent> memory_events() const override { return stream(tables_.memory_events); }
  Rows<Hole> holes() const override { return stream(tables_.holes); }
  Rows<GpuReading> gpu_readings() const override { return stream(tables_.gpu_readings); }
  Rows<HostReading> host_readings() const override { return stream(tables_.host_readings); }
  Rows<L2Call> l2_calls() const override { return stream(tables_.l2_calls); }
  Rows<ViewCall> view_calls() const override { return stream(tables_.view_calls); }

 private:
  EventTables tables_;
};

}  // namespace

std::unique_ptr<EventSource> make_memory_source(EventTables tables) {
  sort_by_start(tables.ops, tables.calls, tables.ranges, tables.stack_samples, tables.memory_events,
                tables.holes, tables.gpu_readings, tables.host_readings, tables.l2_calls,
                tables.view_calls);
  return std::make_unique<MemorySource>(std::move(tables));
}

}  // namespace gpuwhy
