#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/memory_source.hpp"
#include "recording/import/waits.hpp"
#include "recording/interner.hpp"

namespace gpuwhy::recording {

/// Sets a count or size from a file, unless the value is absent, negative or too large for it.
template <class Count>
void set_count(Count& count, std::optional<std::int64_t> value) {
  if (value >= 0 && static_cast<std::uint64_t>(*value) <= std::numeric_limits<Count>::max()) {
    count = static_cast<Count>(*value);
  }
}

template <class Count>
void set_count(std::optional<Count>& count, std::optional<std::int64_t> value) {
  if (value > 0 && static_cast<std::uint64_t>(*value) <= std::numeric_limits<Count>::max()) {
    count = static_cast<Count>(*value);
  }
}

/// CUPTI's "no stream" is written as -1 or as the largest number.
inline std::optional<std::uint32_t> stream_number(std::optional<std::int64_t> value) {
  if (!(value >= 0 && value < UINT32_MAX)) return std::nullopt;
  return static_cast<std::uint32_t>(*value);
}

inline std::optional<int> compute_capability(std::optional<std::int64_t> major,
                                             std::optional<std::int64_t> minor) {
  if (!(major > 0 && major < 1000 && minor >= 0 && minor < 10)) return std::nullopt;
  return static_cast<int>(*major * 10 + *minor);
}

/// Gathers an importer's rows, on the file's own clock and in any order, and turns them into the
/// events that a recording of the same run would give. Throws InputError beyond a limit.
class TraceBuilder {
 public:
  explicit TraceBuilder(Origin origin) { tables_.catalog.run.origin = origin; }

  /// Importers fill in the run, and describe the GPUs and processes that they have asked for.
  Catalog& catalog() { return tables_.catalog; }

  NameId name(std::string_view text);
  const std::string& text_of(NameId name) const { return interner_.names()[name]; }
  StackId stack(const StackFrame& frame) { return interner_.intern(frame); }

  /// The GPU with this number in the file, which becomes its index. Nothing for an absurd number,
  /// or too many. In a merged trace, each `owner` has numbers of its own.
  std::optional<GpuId> gpu(std::optional<std::int64_t> number, ProcessId owner = 0);

  /// The process that the file calls `key`. Its pid starts as `key` too.
  ProcessId process(std::int64_t key);

  void add(const GpuOp& op);
  void add(const HostCall& call);
  void add(const Range& range);
  void add(const StackSample& sample);
  void add(const MemoryEvent& event);
  void add(const Wait& wait);

  /// Counts an event that lacks a valid time or device.
  void skip_op() { ++skipped_ops_; }
  void skip_host_event() { ++skipped_host_events_; }

  /// Counts an event that the importer holds itself for now.
  void count_event();

  /// Some operations have no stream, so those of one stream may overlap.
  void lack_streams() { has_streams_ = false; }

  /// The file lacks operations: those after `whole_until`, or else any.
  void mark_cut(std::optional<Nanos> whole_until);

  EventTables& tables() { return tables_; }
  std::vector<Wait>& waits() { return waits_; }

  /// `unix_offset` is what turns the file's times into times since 1970.
  std::unique_ptr<EventSource> finish(std::optional<Nanos> unix_offset);

 private:
  Nanos start_at_zero();
  void add_notes();

  EventTables tables_;
  std::vector<Wait> waits_;
  Interner interner_;
  std::map<std::pair<std::int64_t, ProcessId>, GpuId> gpu_ids_;
  std::map<std::int64_t, ProcessId> process_ids_;
  std::size_t events_ = 0;
  std::uint64_t skipped_ops_ = 0;
  std::uint64_t skipped_host_events_ = 0;
  std::uint64_t shortened_ops_ = 0;
  bool has_streams_ = true;
  std::optional<Nanos> whole_until_;
};

}  // namespace gpuwhy::recording
