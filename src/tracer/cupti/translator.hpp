#pragma once

#include <unordered_set>
#include <utility>
#include <vector>

#include "model/interval.hpp"
#include "tracer/call_log.hpp"
#include "tracer/cupti/activity_buffers.hpp"
#include "tracer/cupti/clock_map.hpp"
#include "tracer/cupti/record_kinds.hpp"
#include "tracer/outbox.hpp"
#include "tracer/windows/spoiled_launches.hpp"
#include "vendor/cupti.hpp"

namespace gpuwhy {

/// Turns CUPTI's records into rows. It reads only fields that CUPTI 12 and 13 share.
class Translator {
 public:
  Translator(const RecordKinds& kinds, const ClockMap& clock, SpoiledLaunches& spoiled,
             Outbox& outbox)
      : cupti_{kinds.cupti},
        optional_{kinds.optional},
        correlations_{kinds.correlations},
        clock_{clock},
        spoiled_{spoiled},
        outbox_{outbox} {}

  void set_device_count(std::uint32_t count) { device_count_ = count; }
  void leave_allocations_out() { has_allocations_ = false; }
  void set_last_pauses(std::vector<Interval> pauses) { last_pauses_ = std::move(pauses); }

  /// Call it before `translate`, which must know the threads that make calls.
  void add_calls(const CallLog::Harvest& harvest);
  void translate(const ActivityBuffer& buffer);

  /// The operations of a graph's launch, on average of late.
  double nodes_per_graph() const {
    return graph_launches_ > 0 ? graph_nodes_ / graph_launches_ : 1;
  }

  std::uint64_t take_migration_count() { return std::exchange(migrations_, 0); }

 private:
  void translate(const CUpti_Activity& record);
  void add_kernel(const CUpti_ActivityKernel9& kernel);
  template <class Copy>
  void add_copy(const Copy& copy);
  void add_memset(const CUpti_ActivityMemset4& memset);
  void add_migration(const CUpti_ActivityUnifiedMemoryCounter2& counter);
  bool set_times(GpuOp& op, std::uint64_t cupti_start, std::uint64_t cupti_end);
  template <class Record>
  void add_op(const Record& record, GpuOp op);
  void count_graph_node(Correlation launch);
  void add_memory(const CUpti_ActivityMemory3& memory);
  void add_overhead(const CUpti_ActivityOverhead& overhead);

  const Cupti& cupti_;
  OptionalRecords& optional_;
  CorrelationMap& correlations_;
  const ClockMap& clock_;
  SpoiledLaunches& spoiled_;
  Outbox& outbox_;
  bool has_allocations_ = true;
  std::uint32_t device_count_ = 0;
  std::uint64_t migrations_ = 0;
  std::vector<Interval> last_pauses_;
  Nanos buffer_lent_ = 0;
  Correlation last_graph_launch_ = 0;
  double graph_launches_ = 0;
  double graph_nodes_ = 0;
  std::unordered_set<ThreadId> calling_threads_;
};

}  // namespace gpuwhy
