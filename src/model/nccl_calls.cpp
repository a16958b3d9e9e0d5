#include "model/nccl_calls.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

// No header of NCCL has the payloads' layouts. They are in its src/include/nvtx_payload_schemas.h:
// the communicator's hash, then the bytes or the number of ranks, then any peer.
namespace gpuwhy {
namespace {

/// Choices that bound memory. PyTorch makes a communicator for each pair of ranks that send.
constexpr std::size_t most_communicators = 4096;
constexpr std::size_t most_calls_in_group = 256;

/// 0 if the payload is too short.
template <class Value>
Value payload_field(std::string_view payload, std::size_t offset) {
  Value value = 0;
  if (payload.size() >= offset + sizeof value)
    std::memcpy(&value, payload.data() + offset, sizeof value);
  return value;
}

}  // namespace

NcclCalls::NcclCalls(const std::function<NameId(std::string_view)>& intern)
    : all_to_all_{intern("ncclAlltoAll")}, send_{intern("ncclSend")}, receive_{intern("ncclRecv")} {
  using enum Role;
  // ncclCommSplit and ncclCommShrink tell the size of the communicator that they start from.
  constexpr Function all[] = {{"ncclAllReduce", collective, 24},
                              {"ncclAllGather", collective, 16, true},
                              {"ncclReduceScatter", collective, 24, true},
                              {"ncclAlltoAll", collective, 16, true},
                              {"ncclBroadcast", collective, 24},
                              {"ncclReduce", collective, 24},
                              {"ncclGather", collective, 24, true},
                              {"ncclScatter", collective, 24, true},
                              {"ncclSend", send, 24},
                              {"ncclRecv", recv, 24},
                              {"ncclGroupStart", group_start},
                              {"ncclGroupEnd", group_end},
                              {"ncclCommInitRank", creation, 24},
                              {"ncclCommInitRankConfig", creation, 24},
                              {"ncclCommInitRankScalable", creation, 24}};
  for (const Function& function : all) functions_.emplace(intern(function.name), function);
}

NcclCalls::Communicator* NcclCalls::find_communicator(std::uint64_t hash) {
  const bool has_room = communicators_.size() < most_communicators;
  return has_room || communicators_.contains(hash) ? &communicators_[hash] : nullptr;
}

void NcclCalls::count(CollectiveCall& call) {
  Communicator* communicator = find_communicator(call.communicator);
  if (communicator == nullptr) return;
  call.ranks = communicator->ranks;
  if (call.communicator != 0) call.order = ++communicator->counts[call.name];
}

void NcclCalls::enter(NameId name, ThreadId thread, Nanos time, std::string_view payload) {
  const auto known = functions_.find(name);
  if (known == functions_.end() || known->second.role > Role::recv) return;
  const Function& function = known->second;
  CollectiveCall call{
      .start = time, .end = time, .name = name, .thread = thread, .is_part = function.has_parts};
  if (payload.size() == function.payload_size) {
    call.communicator = payload_field<std::uint64_t>(payload, 0);
    payload.remove_prefix(sizeof call.communicator);
  } else if (payload.size() + sizeof call.communicator != function.payload_size) {
    payload = {};
  }
  call.bytes = payload_field<std::uint64_t>(payload, 0);
  count(call);

  Group& group = groups_[thread];
  ++group.depth;
  if (function.role != Role::collective) call.name = send_;
  auto queued = std::ranges::find_if(group.queued, [&](const Queued& other) {
    return other.call.communicator == call.communicator && other.call.name == call.name;
  });
  if (queued != group.queued.end()) {
    queued->call.bytes += call.bytes;
    queued->call.order = call.order;
  } else if (group.queued.size() < most_calls_in_group) {
    queued = group.queued.insert(queued, {call});
  } else {
    return;
  }
  if (function.role == Role::collective) return;
  Transfers& transfers = function.role == Role::send ? queued->sends : queued->receives;
  ++transfers.count;
  transfers.bytes += call.bytes;
  transfers.sum_of_peers += payload_field<std::uint32_t>(payload, sizeof call.bytes);
}

/// A group in which a rank sends to and receives from each rank, itself too, is an all-to-all.
CollectiveCall NcclCalls::launched(Queued queued) {
  auto& [call, sends, receives] = queued;
  if (call.name != send_) return call;
  call.bytes = std::max(sends.bytes, receives.bytes);
  call.order = 0;
  const std::uint64_t ranks = call.ranks > 0 ? call.ranks : sends.count;
  const auto reaches_all = [ranks](const Transfers& transfers) {
    return transfers.count == ranks && transfers.sum_of_peers == ranks * (ranks - 1) / 2;
  };
  if (ranks > 1 && reaches_all(sends) && reaches_all(receives)) {
    call.name = all_to_all_;
    call.bytes = sends.bytes;
    count(call);
  } else if (sends.count == 0) {
    call.name = receive_;
  }
  return call;
}

std::vector<CollectiveCall> NcclCalls::leave(NameId name, ThreadId thread, Nanos time,
                                             std::string_view payload) {
  const auto known = functions_.find(name);
  if (known == functions_.end()) return {};
  const Function& function = known->second;
  if (function.role == Role::creation) {
    // A communicator that is made in the background has no hash yet.
    const auto hash = payload_field<std::uint64_t>(payload, 0);
    if (payload.size() != function.payload_size || hash == 0) return {};
    if (Communicator* communicator = find_communicator(hash))
      communicator->ranks = std::max(0, payload_field<std::int32_t>(payload, sizeof hash));
    return {};
  }
  Group& group = groups_[thread];
  group.depth += function.role == Role::group_start ? 1 : -1;
  if (group.depth > 0) return {};
  std::vector<CollectiveCall> calls;
  calls.reserve(group.queued.size());
  for (const Queued& queued : group.queued) calls.emplace_back(launched(queued)).end = time;
  groups_.erase(thread);
  return calls;
}

}  // namespace gpuwhy
