#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "model/call_kind.hpp"
#include "tracer/cupti/traced_calls.hpp"
#include "tracer/failures/stream_key.hpp"
#include "tracer/row_queue.hpp"
#include "tracer/shared/launch_buffer.hpp"

namespace gpuwhy {

/// A row whose name has yet to get its id.
template <class Row>
using Named = std::pair<Row, std::string>;

/// Follows which launches have not been seen to finish, also between trace windows. Thread-safe.
class LaunchLog {
 public:
  explicit LaunchLog(RowQueue& rows);

  /// The calling thread enters a call, or leaves one that has succeeded.
  void on_driver_entry(const TracedCalls::Call& function, const CUpti_CallbackData& call) {
    if (!launches_kernels(function.kind)) return note_start_of_wait();
    // A launch that blocks returns its own kernel's error, or never returns.
    if (do_launches_block_) add_driver_launch(function, call);
  }
  void on_success(bool is_drivers, const TracedCalls::Call& function,
                  const CUpti_CallbackData& call);

  bool do_launches_block() const { return do_launches_block_; }
  /// Returns whether that is settled for good.
  bool keep_name(const char* name);
  /// In place of both, for kernels whose names are kept. They take the ids from `first` on.
  void add_buffered(std::span<const wire::LaunchBuffer::Call> launches, Correlation first);
  LaunchRing::Position position() const { return ring_.position(); }
  void add_buffered_wait(const wire::LaunchBuffer::Call& end, LaunchRing::Position began) {
    ring_.add_dependency(end.dependency, {end.context, end.stream}, end.subject, began);
  }

  /// One row for each kernel and graph.
  std::vector<Named<LoggedLaunch>> unfinished(Nanos now);

 private:
  void note_start_of_wait();
  void add_driver_launch(const TracedCalls::Call& function, const CUpti_CallbackData& call);
  void add_runtime_launch(CallKind kind, const CUpti_CallbackData& call);
  void add_wait(CUpti_CallbackId id, const CUpti_CallbackData& call);
  void add_launch(const LaunchRing::Launch& launch, LaunchRing::Stream stream);
  [[gnu::cold, gnu::noinline]] void keep_new_name(const char* name,
                                                  std::atomic<const char*>& recent);

  RowQueue& rows_;
  const bool do_launches_block_;
  LaunchRing ring_;
  /// Spares most launches the lock.
  std::array<std::atomic<const char*>, 4096> recent_names_{};

  std::mutex mutex_;
  std::unordered_map<std::uintptr_t, std::string> names_;
  std::size_t name_bytes_ = 0;
};

}  // namespace gpuwhy
