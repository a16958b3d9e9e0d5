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
  Collector(FileDescriptor listener, RecordingWriter& writer, Nanos origin);
  ~Collector() { finish(); }

  /// Waits briefly for traced processes that are still running. Nothing is written afterwards.
  void finish();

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
    std::unique_ptr<ProcessTrace> trace;
    Nanos disconnected = 0;
    bool rejected = false;
  };

  void run();
  void wait_and_receive();
  void accept_peers();
  void receive(Peer& peer);
  void read_messages(Peer& peer);
  void greet(Peer& peer, const wire::Hello& hello);
  void retire_peers(bool all);

  FileDescriptor listener_;
  FileDescriptor wake_;
  RecordingWriter& writer_;
  Nanos origin_;
  std::list<Peer> peers_;
  std::size_t connection_count_ = 0;
  std::set<pid_t> met_;
  bool accepting_ = true;
  bool waited_for_descendant_ = false;
  std::atomic<bool> finishing_ = false;
  std::thread thread_;
};

}  // namespace gpuwhy
