#include "recording/import/nsight_collectives.hpp"

#include <algorithm>
#include <cstring>

#include "model/nccl_calls.hpp"

namespace gpuwhy::recording {
namespace {

/// Empty unless the blob holds one payload and nothing else.
std::string_view payload_in_blob(std::string_view blob) {
  struct {
    std::uint64_t domain;
    std::uint64_t schema;
    std::uint64_t payload_size;
    std::uint64_t total_size;
  } header{};
  if (blob.size() < sizeof header) return {};
  std::memcpy(&header, blob.data(), sizeof header);
  const std::string_view payload = blob.substr(sizeof header);
  return header.payload_size == payload.size() ? payload : std::string_view{};
}

}  // namespace

void NsightCollectives::add(const Range& range, std::string_view name, std::string_view blob) {
  if (name.starts_with("nccl")) ranges_.emplace_back(range, payload_in_blob(blob));
}

void NsightCollectives::finish(TraceBuilder& builder) {
  if (std::ranges::all_of(ranges_, [](const auto& range) { return range.second.empty(); })) return;
  std::ranges::stable_sort(ranges_, {}, [](const auto& range) { return range.first.start; });
  const auto intern = [&builder](std::string_view name) { return builder.name(name); };
  std::map<ProcessId, NcclCalls> processes;
  for (const auto& [range, payload] : ranges_) {
    NcclCalls& nccl = processes.try_emplace(range.process, intern).first->second;
    nccl.enter(range.name, range.thread, range.start, payload);
    for (CollectiveCall call : nccl.leave(range.name, range.thread, range.end, payload)) {
      call.process = range.process;
      // A capture may begin at another call on each rank.
      call.order = 0;
      builder.tables().rows<CollectiveCall>().push_back(call);
    }
  }
}

}  // namespace gpuwhy::recording
