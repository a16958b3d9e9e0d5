#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/catalog.hpp"
#include "model/tables.hpp"
#include "recording/size_bound.hpp"

namespace gpuwhy {

struct WriterOptions {
  std::optional<SizeBound> bound;  ///< Without it, nothing is dropped.
  bool keeps_quick_copy = false;
};

/// Streams a run to a recording. Thread-safe, and rows may come in any order.
/// After a failed write it drops what it is given, and what is on disk stays a valid recording.
class RecordingWriter {
 public:
  /// Writes the file's header and `run` at once.
  RecordingWriter(FileDescriptor file, const RunInfo& run, const WriterOptions& options = {});
  ~RecordingWriter();

  NameId intern(std::string_view name);
  StackId intern(const StackFrame& frame);

  /// The id of the GPU with this UUID. Fields that are still unknown are taken from `gpu`.
  GpuId describe_gpu(const GpuDescription& gpu);

  ProcessId add_process(const ProcessInfo& process);

  /// Reaches the file after the rows appended before it, so `whole_until` holds in any prefix.
  void update_process(ProcessId id, const ProcessInfo& process);

  /// A note equal to an earlier one is ignored.
  void add_note(const Note& note);

  /// Sets Catalog::lost_settings.
  void mark_settings_lost();

  template <class Row>
  void append(std::span<const Row> rows) {
    append_rows(Row::table, rows.data(), rows.size());
  }

  template <class Row>
  void append_row(const Row& row) {
    append(std::span<const Row>{&row, 1});
  }

  /// Writes all that is pending. Full chunks are written without it.
  void flush();

  /// Flushes, and marks the recording complete.
  void finish(const RunEnd& end);

  /// Flushes, and opens for reading the copy of the recording that is kept in memory, and thinned
  /// so that it is quick to analyse. Without such a copy, opens the file, unless that is a pipe.
  FileDescriptor quick_copy();

  /// Whether the file takes much longer to analyse than that copy.
  bool is_slow_to_report_on() const;

  /// Why writing stopped, if it did.
  std::optional<std::string> failure() const;

 private:
  void append_rows(TableNumber table, const void* first, std::size_t count);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
