#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/catalog.hpp"
#include "model/readings.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// Streams a run to a recording. Thread-safe, and rows may come in any order.
/// After a failed write it drops what it is given, and what is on disk stays a valid recording.
class RecordingWriter {
 public:
  /// Writes the file's header and `run` at once.
  RecordingWriter(FileDescriptor file, const RunInfo& run);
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

  /// `Row` is the row type of one of EventSource's tables.
  template <class Row>
  void append(std::span<const Row> rows);

  template <class Row>
  void append_row(const Row& row) {
    append(std::span<const Row>{&row, 1});
  }

  /// Writes all that is pending. Full chunks are written without it.
  void flush();

  /// Flushes, and marks the recording complete.
  void finish(const RunEnd& end);

  /// Why writing stopped, if it did.
  std::optional<std::string> failure() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
