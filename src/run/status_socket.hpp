#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "model/events.hpp"
#include "support/file_descriptor.hpp"

// How `gpuwhy status` and `top` reach a running `gpuwhy run`. Both ends talk only to their own
// user.
namespace gpuwhy {

/// A job's recording so far, bounded so that it is quick to analyse.
struct JobSnapshot {
  FileDescriptor recording;
  Nanos now = 0;  ///< Since the start of the run.

  std::string path() const { return "/proc/self/fd/" + std::to_string(recording.get()); }
};

using SnapshotSource = std::function<JobSnapshot()>;

/// Answers on a thread of its own. Throws Error if it cannot.
class StatusServer {
 public:
  using Answer = std::function<JobSnapshot(bool opens_trace_window)>;

  explicit StatusServer(Answer answer);
  ~StatusServer();

 private:
  void serve() const;
  void answer(const FileDescriptor& client) const;

  Answer answer_;
  FileDescriptor listener_;
  FileDescriptor stop_;
  std::thread thread_;
};

struct RunningJob {
  std::int64_t pid = 0;  ///< Of its `gpuwhy run`.
  std::string socket;

  /// Nothing if the job has ended, or is another user's. Throws InputError if it does not answer.
  std::optional<JobSnapshot> snapshot(bool opens_trace_window = false) const;
};

/// This user's, by pid. Anyone can make a socket of such a name, so only an answer proves a job.
std::vector<RunningJob> running_jobs();

/// Those that the process is part of, or is the `gpuwhy run` of, the innermost first.
std::vector<RunningJob> jobs_of_process(std::int64_t pid);

}  // namespace gpuwhy
