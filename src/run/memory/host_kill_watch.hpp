#pragma once

#include <deque>
#include <map>

#include "model/host_kill.hpp"
#include "monitor/host/cgroup.hpp"
#include "monitor/host/process_tree.hpp"
#include "recording/writer.hpp"

namespace gpuwhy {

/// Records that Linux killed a process of the job for lack of memory, or is about to.
class HostKillWatch {
 public:
  /// `root` is the folder that holds proc/ and sys/.
  explicit HostKillWatch(RecordingWriter& writer, std::string root = "");

  /// `processes` are the job's, and have only just been read.
  void add(Nanos time, const std::vector<ResidentProcess>& processes);

 private:
  struct Size {
    Nanos time;
    std::uint64_t bytes;
  };

  struct Member {
    std::string name;
    std::deque<Size> sizes;
    std::uint64_t recent_peak = 0;  ///< A process that is being killed shrinks.
    Nanos recent_peak_time = 0;
    Nanos last_seen = 0;
  };

  std::optional<std::uint64_t> read_kill_count() const;
  void update_members(Nanos time, const std::vector<ResidentProcess>& processes);
  void look_for_victim(Nanos time, Nanos killed);
  void look_at_limit(Nanos time, std::uint64_t job_bytes);
  HostKill row_at(Nanos time) const;

  RecordingWriter& writer_;
  std::string root_;
  std::string counter_file_;
  std::optional<std::uint64_t> cgroup_limit_;
  std::optional<std::uint64_t> machine_bytes_;
  std::optional<std::uint64_t> kills_;
  std::optional<Nanos> unmatched_kill_;  ///< The reading before the count rose.
  Nanos last_reading_ = 0;
  Nanos next_look_at_limit_ = 0;
  std::map<std::int64_t, Member> members_;
};

}  // namespace gpuwhy
