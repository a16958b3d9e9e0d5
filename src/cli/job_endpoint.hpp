#pragma once

#include <memory>
#include <string>

#include "gpuwhy/metrics_endpoint.hpp"

namespace gpuwhy {

/// `run --metrics-port`: the machine's series, and the running job's.
class JobEndpoint {
 public:
  /// Only takes the port, since no thread may run when the job is forked. Throws InputError.
  explicit JobEndpoint(const EndpointOptions& options);
  ~JobEndpoint();

  /// Call once the job has started. A failure is told to the user, and leaves the run alone.
  void start(const std::string& recording);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
