// The fake driver's host buffers, the copies to and from them, and unified memory.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "api_call.hpp"
#include "streams.hpp"

using namespace fake_cuda;

namespace {

constexpr CUdeviceptr device_address = 0x10000;

struct Buffer {
  std::string kind;
  std::span<std::uint64_t> words;

  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(words.data()); }
};

std::recursive_mutex memory_mutex;
auto& buffers = *new std::map<std::string, Buffer>;
auto& arriving = *new std::list<std::pair<std::uint64_t, std::span<std::uint64_t>>>;
std::atomic<int> downloads = 0;

const Buffer& buffer_named(const char* name) {
  const std::lock_guard lock{memory_mutex};
  return buffers.at(name);
}

void fill(std::span<std::uint64_t> words, std::uint64_t seed) {
  std::uint64_t* word = words.data();
  for (std::size_t i = 0, count = words.size(); i < count; ++i) word[i] = seed * (i + 1);
}

Work copy_of(const Buffer& buffer, CUpti_ActivityMemcpyKind direction) {
  return {CUPTI_ACTIVITY_KIND_MEMCPY, nullptr, buffer.words.size_bytes(), direction};
}

}  // namespace

void fake_cuda::deliver_downloads() {
  const std::lock_guard lock{memory_mutex};
  arriving.remove_if([](const auto& download) {
    if (download.first > now()) return false;
    fill(download.second, 1'000'000 + ++downloads);
    return true;
  });
}

extern "C" {

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  const std::lock_guard lock{memory_mutex};
  std::string_view kind = address == device_address ? "device" : "pageable";
  for (const auto& [name, buffer] : buffers) {
    if (buffer.address() == address) kind = buffer.kind;
  }
  for (unsigned i = 0; i < count; ++i) {
    unsigned& value = *static_cast<unsigned*>(values[i]);
    if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
      value = kind == "managed" ? 1 : 0;
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      value = kind == "pinned" ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
      if (kind == "pageable" || kind == "unreadable") value = 0;
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
  }
  return CUDA_SUCCESS;
}

void fake_cuda_make_buffer(const char* name, const char* kind, int bytes) {
  const int access = std::string_view{kind} == "unreadable" ? PROT_NONE : PROT_READ | PROT_WRITE;
  void* start = mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (std::string_view{kind} == "managed") {
    const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMallocManaged_v6000);
    auto address = reinterpret_cast<CUdeviceptr>(start);
    next_entry_does([] {});
    cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
  }
  const std::lock_guard lock{memory_mutex};
  buffers[name] = {kind, {static_cast<std::uint64_t*>(start), bytes / sizeof(std::uint64_t)}};
}

void fake_cuda_fill_buffer(const char* name, int seed) { fill(buffer_named(name).words, seed); }

void fake_cuda_change_buffer(const char* name, int offset, int bytes) {
  for (std::uint64_t& word : buffer_named(name).words.subspan(offset / 8, bytes / 8)) ++word;
}

void fake_cuda_copy_buffer(const char* from, const char* to) {
  std::ranges::copy(buffer_named(from).words, buffer_named(to).words.begin());
}

void fake_cuda_upload_buffer(const char* name) {
  const Buffer& buffer = buffer_named(name);
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_ptsz_v7000);
  next_entry_does([&] { submit(copy_of(buffer, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD), 100); });
  cuMemcpyHtoDAsync(device_address, buffer.words.data(), buffer.words.size_bytes(),
                    current_stream());
}

void fake_cuda_download_buffer(const char* name) {
  const Buffer& buffer = buffer_named(name);
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_ptsz_v7000);
  next_entry_does([&] {
    submit(copy_of(buffer, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH), 100);
    std::unique_lock lock{memory_mutex};
    arriving.emplace_back(now(), buffer.words);
    lock.unlock();
    if (buffer.kind != "pinned") wait_for_stream();
  });
  cuMemcpyAsync(buffer.address(), device_address, buffer.words.size_bytes(), current_stream());
}

void fake_cuda_load_managed_variable() {
  report({.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
          .bytes = 4,
          .memory = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED});
}

void fake_cuda_migrate(int cupti_counter, int cupti_cause, int bytes) {
  const std::uint64_t end = now();
  report({.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
          .bytes = static_cast<std::uint64_t>(bytes),
          .start = end - 1000,
          .end = end,
          .device = current_device_number(),
          .counter = static_cast<CUpti_ActivityUnifiedMemoryCounterKind>(cupti_counter),
          .cause = static_cast<std::uint32_t>(cupti_cause)});
}

void fake_cuda_decompress(int bytes) {
  const ApiCall call = driver_call(CUPTI_DRIVER_TRACE_CBID_cuMemBatchDecompressAsync);
  submit({CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS, nullptr, static_cast<std::uint64_t>(bytes)}, 100);
}

}  // extern "C"
