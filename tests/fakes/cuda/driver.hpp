#pragma once

#include <cupti.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

// What the fake driver has beyond CUDA's own functions. FAKE_CUDA_VERSION (13000) and
// FAKE_CUDA_DEVICES (1) configure it. Device N's UUID is zeros with N as its last byte.
// It has FAKE_CUDA_MEMORY_MIB (81920) of memory. A kernel named `...faultN` ends with the sticky
// error N, unless it takes no time. Every later launch and wait returns that error. It heeds
// CUDA_LAUNCH_BLOCKING.

namespace fake_cuda {

constexpr std::size_t max_window_bytes = 128 << 20;
constexpr std::size_t max_set_aside_bytes = 75 << 19;

/// Work on the fake GPU. Each stream runs its work in order, in real time.
struct Work {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  const char* name = nullptr;
  std::uint64_t bytes = 0;
  CUpti_ActivityMemcpyKind direction = CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint32_t device = 0;
  std::uint32_t correlation = 0;
  std::uint32_t graph = 0;
  bool released = false;
  std::uint32_t stream = 0;
  CUpti_ActivityMemoryKind memory = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  CUpti_ActivityUnifiedMemoryCounterKind counter{};
  std::uint32_t cause = 0;
  std::uint64_t address = 0;
};

struct Call {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  std::uint32_t correlation;
  std::uint64_t start;
  bool nested;  ///< CUPTI makes no record of a driver call that the runtime made.
  const void* parameters;
  const char* symbol;
  CUresult result = CUDA_SUCCESS;
};

/// How the fake CUPTI watches the fake driver.
struct Observer {
  void (*resource)(CUpti_CallbackIdResource id);
  void (*call)(const Call& call, CUpti_ApiCallbackSite site);
  void (*work)(const Work& work);
  void (*overhead)(CUpti_ActivityOverheadKind kind, std::uint64_t start);
};

/// CUPTI's default clock.
inline std::uint64_t now(clockid_t clock = CLOCK_REALTIME) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

inline int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

/// Stops a program that does what would crash or hang with NVIDIA's libraries.
inline void expect(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "fake CUDA: %s\n", rule);
  std::abort();
}

}  // namespace fake_cuda

extern "C" {
void fake_cuda_observe(const fake_cuda::Observer* observer);
void fake_cuda_restart_correlations();
bool fake_cuda_is_idle();
bool fake_cuda_is_capturing();

// These stand for the runtime's calls, and can be used through ctypes after cuInit.
void fake_cuda_set_device(int device);
/// The thread stays in its next launch for so long before the kernel is queued.
void fake_cuda_delay_next_launch(int microseconds);
void fake_cuda_launch(const char* name, int microseconds);
void fake_cuda_launch_by_driver(const char* name, int microseconds);
void fake_cuda_launch_host_function(int microseconds);
void fake_cuda_launch_graph(const char* name, int kernels, int microseconds);
void fake_cuda_copy(int cupti_direction, int bytes);
void fake_cuda_memset(int bytes);
void fake_cuda_allocate_and_free(int bytes);
int fake_cuda_allocate(int mib);  // Returns a block's number, or 0 if there is no room.
void fake_cuda_free(int block);
void fake_cuda_fail_to_pin();
void fake_cuda_synchronize();
void fake_cuda_get_device();

// Stream 0 is the default one, and 1 the per-thread one. CUPTI numbers stream N as 10 N + 7.
std::uint32_t fake_cuda_stream_number(CUstream stream);
void fake_cuda_set_stream(int stream);
void fake_cuda_set_capturing(int on);
void fake_cuda_record_event(int event);
void fake_cuda_record_in_wild_stream();
void fake_cuda_wait_for_event(int event);
void fake_cuda_synchronize_event(int event);
void fake_cuda_poll_event(int event);
void fake_cuda_synchronize_stream();

// A buffer's kind is pageable, pinned, managed or unreadable. It starts as zeros, which are also
// seed 0's bytes. Each download brings other bytes, and into pinned memory only at the next wait.
void fake_cuda_make_buffer(const char* name, const char* kind, int bytes);
void fake_cuda_fill_buffer(const char* name, int seed);
void fake_cuda_change_buffer(const char* name, int offset, int bytes);
void fake_cuda_copy_buffer(const char* from, const char* to);
void fake_cuda_upload_buffer(const char* name);
void fake_cuda_download_buffer(const char* name);
void fake_cuda_load_managed_variable();
void fake_cuda_migrate(int cupti_counter, int cupti_cause, int bytes);
void fake_cuda_decompress(int bytes);

CUresult fake_cuda_set_window_by_runtime(const CUstreamAttrValue* value);
}
