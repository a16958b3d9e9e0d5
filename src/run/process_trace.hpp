#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "recording/writer.hpp"
#include "run/stack_receiver.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Checks one traced process's messages, and writes them to the recording.
class ProcessTrace {
 public:
  /// `origin` is the start of the run, on the wire's clock.
  ProcessTrace(RecordingWriter& writer, Nanos origin, std::int64_t pid, const wire::Hello& hello);

  bool is_from(const wire::Hello& hello) const {
    return hello.pid == hello_.pid && hello.attached == hello_.attached;
  }

  /// Throws InputError for a message that no tracer sends.
  void receive(wire::Type type, std::string_view payload);

  /// Whether the process has sent its last records.
  bool finished() const { return progress_ == wire::State::finished; }

  /// Nothing more will come. `time` is on the wire's clock.
  void close(Nanos time, bool process_ended);

 private:
  void receive_process(std::string_view payload);
  void receive_note(std::string_view payload);
  void receive_ops(std::string_view payload);
  void receive_calls(std::string_view payload);
  void receive_memory(std::string_view payload);
  void receive_samples(std::string_view payload);
  template <class Row>
  void receive_settings(std::string_view payload);
  void receive_holes(std::string_view payload);
  void receive_progress(std::string_view payload);
  std::vector<Range> read_ranges(std::string_view payload, bool open) const;
  GpuId gpu_of(std::size_t device);
  Nanos since_origin(Nanos time) const;

  RecordingWriter& writer_;
  Nanos origin_;
  wire::Hello hello_;
  ProcessInfo info_;
  ProcessId id_;
  StackReceiver stacks_;
  wire::State progress_ = wire::State::tracing;
  std::vector<NameId> names_{0};
  std::vector<NameId> range_names_{0};
  std::vector<wire::Device> devices_;
  std::vector<std::optional<GpuId>> gpus_;
  std::vector<Range> open_ranges_;
};

}  // namespace gpuwhy
