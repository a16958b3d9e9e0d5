#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "tracer/cupti/traced_calls.hpp"
#include "tracer/failures/launch_ring.hpp"
#include "tracer/row_queue.hpp"

namespace gpuwhy {

/// A row whose name has yet to get its id.
template <class Row>
using Named = std::pair<Row, std::string>;

/// Follows which launches have not been seen to finish, also between trace windows. Thread-safe.
class LaunchLog {
 public:
  explicit LaunchLog(RowQueue& rows);

  /// The calling thread enters or leaves a call. `kind` is `other` for one that is not traced.
  void on_driver_call(CUpti_CallbackId id, CallKind kind, const CUpti_CallbackData& call);
  void on_runtime_call(CallKind kind, const CUpti_CallbackData& call);

  /// One row for each kernel and graph.
  std::vector<Named<LoggedLaunch>> unfinished(Nanos now);

 private:
  void on_launch(CUpti_CallbackId id, CallKind kind, const CUpti_CallbackData& call);
  void add_launch(const LaunchRing::Launch& launch, LaunchRing::Stream stream);
  void keep_name(const char* name);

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
