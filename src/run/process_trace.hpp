#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "recording/writer.hpp"
#include "run/memory/tensor_watch.hpp"
#include "run/shared_log.hpp"
#include "run/silence_log.hpp"
#include "run/stacks/native_frames.hpp"
#include "run/stacks/python_sampling.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Checks one traced process's messages, and writes them to the recording.
class ProcessTrace {
 public:
  /// `origin` is the start of the run, on the wire's clock. `on_running` is given times on that
  /// clock at which the process ran.
  ProcessTrace(RecordingWriter& writer, Nanos origin, std::int64_t pid, const wire::Hello& hello,
               std::function<void(Nanos)> on_running = {}, std::optional<Nanos> hang_after = {});

  bool is_from(const wire::Hello& hello) const {
    return hello.pid == hello_.pid && hello.attached == hello_.attached;
  }

  void share(std::shared_ptr<wire::SharedMemory> shared);
  /// Writes the samples taken so far. Those of `traced` that are its children are not its workers.
  void write_samples(const std::vector<pid_t>& traced);

  /// Throws InputError for a message that no tracer sends.
  void receive(wire::Type type, std::string_view payload);

  /// Whether the process has sent its last records.
  bool finished() const { return progress_ == wire::State::finished; }

  /// Null where its launches are no longer counted.
  const SilenceLog* silences() const {
    return progress_ == wire::State::tracing || counts_without_trace_ ? &silences_ : nullptr;
  }

  /// Nothing more will come. `time` is on the wire's clock.
  void close(Nanos time, bool process_ended);

 private:
  void write_tensors();
  void read_shared_rows();
  void follow_pause(const Hole& piece);
  void write_unsent(Nanos death);
  void receive_process(std::string_view payload);
  void receive_note(std::string_view payload);
  void receive_rows(wire::Type type, std::string_view payload);
  void receive_allocators(std::string_view payload);
  void receive_progress(std::string_view payload);
  template <class Row>
  std::vector<Row> read_rows(std::string_view payload);
  GpuId gpu_of(std::size_t device);
  Nanos since_origin(Nanos time) const;

  RecordingWriter& writer_;
  Nanos origin_;
  wire::Hello hello_;
  ProcessInfo info_;
  ProcessId id_;
  std::shared_ptr<wire::SharedMemory> shared_;
  NativeFrames stacks_;
  std::optional<PythonSampling> python_;
  std::optional<TensorWatch> tensors_;
  std::function<void(Nanos)> on_running_;
  SilenceLog silences_;
  wire::State progress_ = wire::State::tracing;
  bool counts_without_trace_ = false;
  std::vector<NameId> names_{0};
  std::vector<NameId> range_names_{0};
  std::vector<wire::Device> devices_;
  std::vector<std::optional<GpuId>> gpus_;
  std::vector<Range> open_ranges_;
  std::optional<Hole> last_pause_;  ///< All its pieces so far.
};

}  // namespace gpuwhy
