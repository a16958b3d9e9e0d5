#pragma once

#include <sys/types.h>

#include <atomic>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "recording/writer.hpp"
#include "run/process_trace.hpp"
#include "run/suspension_watch.hpp"
#include "support/file_descriptor.hpp"

namespace gpuwhy {

/// The socket that tracers connect to. Throws Error if it cannot be made.
struct TracerSocket {
  TracerSocket();

  std::string name;
  FileDescriptor listener;
};

/// Takes the tracers' messages into the recording, and flushes it, on a thread of its own.
class Collector {
 public:
  /// Without a `listener` it only flushes.
  Collector(FileDescriptor listener, RecordingWriter& writer, Nanos origin,
            SuspensionWatch& suspensions, std::optional<Nanos> hang_after = {});
  ~Collector() { finish(); }

  /// Waits briefly for traced processes that are still running. Nothing is written afterwards.
  void finish();

  /// Has each traced process open one. From any thread.
  void ask_for_trace_window();

  /// When the job last launched work, if that is longer ago than the limit for a hang. Else 0.
  Nanos overdue_since() const { return overdue_since_; }

  /// After finish().
  bool has_met(pid_t process) const { return met_.contains(process); }
  /// Whether finish() had to wait for a process that went on after the job.
  bool waited_for_descendant() const { return waited_for_descendant_; }

 private:
  /// A traced process, which may connect again if the job closes its socket.
  struct Peer {
    FileDescriptor socket;
    pid_t pid = 0;
    std::string unread;
    FileDescriptor shared;  ///< What came with its greeting.
    std::unique_ptr<ProcessTrace> trace;
    Nanos disconnected = 0;
    bool rejected = false;
  };

  void run();
  void wait_and_receive();
  std::vector<pid_t> connected_processes() const;
  void write_suspensions(Nanos heard_until);
  void check_silence();
  void accept_peers();
  void receive(Peer& peer);
  void read_messages(Peer& peer);
  void greet(Peer& peer, const wire::Hello& hello);
  void retire_peers(bool all);

  FileDescriptor listener_;
  FileDescriptor wake_;
  RecordingWriter& writer_;
  Nanos origin_;
  SuspensionWatch& suspensions_;
  std::optional<Nanos> hang_after_;
  std::atomic<Nanos> overdue_since_ = 0;
  std::list<Peer> peers_;
  std::size_t connection_count_ = 0;
  std::set<pid_t> met_;
  bool accepting_ = true;
  bool waited_for_descendant_ = false;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> is_window_wanted_ = false;
  std::thread thread_;
};

}  // namespace gpuwhy
