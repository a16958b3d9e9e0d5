#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "model/collective_call.hpp"

namespace gpuwhy {

/// Makes rows of the NVTX ranges that NCCL opens around its functions, for one process, in bounded
/// memory. A payload is the bytes that NCCL attaches to a range, or empty.
class NcclCalls {
 public:
  static constexpr std::string_view domain = "NCCL";

  /// `intern` gives the id that a range of this name will have.
  explicit NcclCalls(const std::function<NameId(std::string_view)>& intern);

  void enter(NameId name, ThreadId thread, Nanos time, std::string_view payload);
  /// Returns the calls whose kernels have now been launched.
  std::vector<CollectiveCall> leave(NameId name, ThreadId thread, Nanos time,
                                    std::string_view payload);

 private:
  enum class Role : std::uint8_t { collective, send, recv, group_start, group_end, creation };
  struct Function {
    std::string_view name;
    Role role;
    std::size_t payload_size = 0;  ///< Since NCCL 2.25.1, which put the communicator first.
    bool has_parts = false;
  };
  struct Communicator {
    std::uint32_t ranks = 0;
    std::map<NameId, std::uint64_t> counts;
  };
  /// The sends or the receives of a group.
  struct Transfers {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t sum_of_peers = 0;
  };
  struct Queued {
    CollectiveCall call;
    Transfers sends{};
    Transfers receives{};
  };
  struct Group {
    int depth = 0;
    std::vector<Queued> queued;
  };

  Communicator* find_communicator(std::uint64_t hash);
  void count(CollectiveCall& call);
  CollectiveCall launched(Queued queued);

  std::map<NameId, Function> functions_;
  NameId all_to_all_;
  NameId send_;
  NameId receive_;
  std::map<std::uint64_t, Communicator> communicators_;
  std::map<ThreadId, Group> groups_;
};

}  // namespace gpuwhy
