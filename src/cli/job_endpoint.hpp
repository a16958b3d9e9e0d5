#pragma once

#include <memory>

#include "gpuwhy/metrics_endpoint.hpp"
#include "run/status_socket.hpp"

namespace gpuwhy {

/// `run --metrics-port`: the machine's series, and the running job's.
class JobEndpoint {
 public:
  /// Only takes the port, since no thread may run when the job is forked. Throws InputError.
  explicit JobEndpoint(const EndpointOptions& options);
  ~JobEndpoint();

  /// Call once the job has started. A failure is told to the user, and leaves the run alone.
  void start(const SnapshotSource& take_snapshot);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
