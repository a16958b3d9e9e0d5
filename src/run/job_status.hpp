#pragma once

#include <optional>

namespace gpuwhy {

struct JobStatus {
  int exit_code = 0;  ///< 128 + `signal` for a job that a signal ended.
  std::optional<int> signal;
};

/// Takes a blocked signal's default action here and now.
void take_default_action(int signal);

/// Ends this process by `signal`, without a core dump that could replace the job's.
void die_by(int signal);

}  // namespace gpuwhy
