#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tracer/channel.hpp"
#include "tracer/collective_log.hpp"
#include "tracer/name_table.hpp"

namespace gpuwhy {

/// The process's NVTX ranges and operators, in bounded memory. It works before CUDA does.
/// Thread-safe.
class RangeLog {
 public:
  /// Never destroyed. The child of a fork keeps the names and the forking thread's open ranges.
  static RangeLog& instance();

  NameId intern(std::string_view name);
  NameId intern_if_room(std::string_view name);

  /// A range that ends now.
  void add(std::string_view name, Range range);

  /// These two give the range's depth on its thread in its domain; `pop` gives -1 for none. A
  /// range without a name only takes its place in the stack.
  int push(NameId domain, std::optional<NameId> name, std::string_view payload = {});
  int pop(NameId domain, std::string_view payload = {});

  /// Only this domain's payloads are read.
  bool is_nccl(NameId domain) const { return domain != 0 && domain == nccl_domain_; }

  std::uint64_t start(NameId name);
  void end(std::uint64_t id);

  /// Ranges that lie wholly within a pause are not kept.
  void pause(bool paused);

  /// Sends what has happened since the last call. For one thread at a time.
  void send(Channel& channel);

 private:
  struct Stack {
    std::vector<Range> ranges;
    int unrecorded = 0;  ///< Pushed on top of `ranges` while too many were open.
  };

  bool may_open();
  void finish(Range range);
  void keep_only_this_thread();

  std::mutex mutex_;
  NameTable names_{8 << 20};
  std::unordered_map<std::uint64_t, Stack> stacks_;
  std::unordered_map<std::uint64_t, Range> started_;
  std::vector<Range> finished_;
  CollectiveLog collectives_{names_};
  std::atomic<NameId> nccl_domain_ = 0;
  std::uint64_t last_id_ = 0;
  std::size_t open_count_ = 0;
  Nanos paused_since_ = INT64_MAX;
  bool changed_ = false;
  bool lost_ = false;
  bool loss_reported_ = false;
  bool overflow_reported_ = false;
};

}  // namespace gpuwhy
