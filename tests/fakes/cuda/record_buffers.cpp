#include "record_buffers.hpp"

#include <pthread.h>

#include <cstring>
#include <utility>

namespace fake_cuda {
namespace {

thread_local bool in_buffer_callback = false;

template <class Callback, class... Arguments>
void call_client(Callback callback, Arguments... arguments) {
  in_buffer_callback = true;
  callback(arguments...);
  in_buffer_callback = false;
}

}  // namespace

std::size_t record_size(CUpti_ActivityKind kind) {
  constexpr bool newer = FAKE_CUPTI_MAJOR >= 13;
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return newer ? sizeof(CUpti_ActivityKernel10) : sizeof(CUpti_ActivityKernel9);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return newer ? sizeof(CUpti_ActivityMemcpy6) : sizeof(CUpti_ActivityMemcpy5);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return newer ? sizeof(CUpti_ActivityMemory4) : sizeof(CUpti_ActivityMemory3);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return newer ? sizeof(CUpti_ActivityUnifiedMemoryCounter3)
                   : sizeof(CUpti_ActivityUnifiedMemoryCounter2);
    case CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS:
      return newer ? sizeof(CUpti_ActivityMemDecompress) : 0;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return newer ? sizeof(CUpti_ActivityOverhead3) : sizeof(CUpti_ActivityOverhead);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return sizeof(CUpti_ActivityAPI);
    default:
      return 0;
  }
}

void RecordBuffers::set_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                  CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock{mutex_};
  // A call that ended as CUPTI was finalized is nobody's loss.
  if (request_ == nullptr) dropped_ = 0;
  request_ = request;
  complete_ = complete;
}

void RecordBuffers::add(const void* record, std::uint64_t ready, std::size_t times,
                        const Work* node) {
  const std::lock_guard lock{mutex_};
  const std::size_t size = record_size(static_cast<const CUpti_Activity*>(record)->kind);
  const std::uint64_t owner = FAKE_CUPTI_MAJOR >= 13 ? pthread_self() : 0;
  Buffer*& buffer = open_[owner];
  if (buffer == nullptr || buffer->used + size > buffer->size) {
    Buffer fresh{.owner = owner};
    std::size_t max_records = 0;
    if (request_ != nullptr) call_client(request_, &fresh.bytes, &fresh.size, &max_records);
    expect(fresh.bytes != nullptr || FAKE_CUPTI_MAJOR >= 13, "CUPTI 12 was refused a buffer");
    expect(reinterpret_cast<std::uintptr_t>(fresh.bytes) % 8 == 0, "a buffer is not aligned");
    if (fresh.bytes == nullptr || fresh.size < size) {
      ++dropped_;
      return;
    }
    ever_requested_ = true;
    buffer = &held_.emplace_back(fresh);
  }
  std::memcpy(buffer->bytes + buffer->used, record, size);
  if (ready != 0) buffer->work.push_back({buffer->used + times, ready});
  if (node != nullptr) {
    LastLaunch& last = last_launches_[node->name];
    if (std::exchange(last.correlation, node->correlation) != node->correlation) last.ends.clear();
    last.ends.emplace_back(buffer->bytes, buffer->used + times + sizeof node->start);
  }
  buffer->used += size;
}

void RecordBuffers::overwrite_ends(const Work& node) {
  const std::lock_guard lock{mutex_};
  const auto ends = std::exchange(last_launches_[node.name].ends, {});
  for (const auto& [bytes, offset] : ends) std::memcpy(bytes + offset, &node.end, sizeof node.end);
}

CUptiResult RecordBuffers::flush(bool forced) {
  expect(!in_buffer_callback, "a flush from a buffer callback");
  const std::lock_guard lock{mutex_};
  if (complete_ == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  expect(ever_requested_, "a flush before any buffer was requested can hang");
  const std::uint64_t time = now();
  held_.remove_if([&](Buffer& buffer) {
    buffer.work.remove_if([&](const Unfinished& work) { return work.ready <= time; });
    if (!buffer.work.empty() && !forced) return false;
    for (const Unfinished& work : buffer.work) {
      std::memset(buffer.bytes + work.times, 0, 2 * sizeof(std::uint64_t));
    }
    for (auto& [graph, last] : last_launches_) {
      last.ends.remove_if([&](const auto& end) { return end.first == buffer.bytes; });
    }
    if (open_[buffer.owner] == &buffer) open_.erase(buffer.owner);
    call_client(complete_, nullptr, 0U, buffer.bytes, buffer.size, buffer.used);
    return true;
  });
  return CUPTI_SUCCESS;
}

void RecordBuffers::abandon() {
  const std::lock_guard lock{mutex_};
  open_.clear();
  held_.clear();
  last_launches_.clear();
  request_ = nullptr;
  complete_ = nullptr;
  ever_requested_ = false;
}

std::size_t RecordBuffers::take_dropped() {
  const std::lock_guard lock{mutex_};
  return std::exchange(dropped_, 0);
}

}  // namespace fake_cuda
