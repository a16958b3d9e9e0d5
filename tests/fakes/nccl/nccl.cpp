// Marks its calls with NVTX as NCCL does, and launches their kernels on the fake driver. A payload
// ends at a page that cannot be read, and cannot be read itself once NVTX has returned. For ctypes.

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <utility>

#include "../cuda/driver.hpp"

namespace {

class GuardedPayload {
 public:
  GuardedPayload(const char* bytes, std::size_t size) {
    fake_cuda::expect(mprotect(pages_, page_, PROT_READ | PROT_WRITE) == 0,
                      "no room for a payload");
    data_ = {NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, size,
             std::memcpy(pages_ + page_ - size, bytes, size)};
  }
  GuardedPayload(const GuardedPayload&) = delete;
  GuardedPayload& operator=(const GuardedPayload&) = delete;
  ~GuardedPayload() { munmap(pages_, 2 * page_); }

  const nvtxPayloadData_t* data() const { return &data_; }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  char* pages_ =
      static_cast<char*>(mmap(nullptr, 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  nvtxPayloadData_t data_{};
};

nvtxDomainHandle_t nccl_domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  return domain;
}

void push(nvtxDomainHandle_t domain, const char* function, const nvtxPayloadData_t* payload = {}) {
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, function);
  if (payload != nullptr) {
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = 1;
    event.payload.ullValue = reinterpret_cast<std::uintptr_t>(payload);
  }
  nvtxDomainRangePushEx(domain, &event);
}

thread_local int group_depth = 0;
thread_local std::string queued_kernel;
thread_local int queued_microseconds = 0;

void launch_and_pop() {
  if (group_depth == 0 && queued_microseconds > 0)
    fake_cuda_launch_by_driver(queued_kernel.c_str(), std::exchange(queued_microseconds, 0));
  fake_cuda::expect(nvtxDomainRangePop(nccl_domain()) <= 0, "a range of NCCL was left open");
}

}  // namespace

extern "C" {

/// The payload comes as the range ends.
void fake_nccl_create(const char* function, const char* payload, int size) {
  push(nccl_domain(), function);
  nvtxRangePopPayload(nccl_domain(), GuardedPayload(payload, size).data(), 1);
}

/// The calls of a group share one kernel, which is launched as the group ends.
void fake_nccl_call(const char* function, const char* payload, int size, const char* kernel,
                    int microseconds) {
  push(nccl_domain(), function, GuardedPayload(payload, size).data());
  queued_kernel = kernel;
  queued_microseconds += microseconds;
  launch_and_pop();
}

void fake_nccl_group_start() {
  push(nccl_domain(), "ncclGroupStart");
  ++group_depth;
  launch_and_pop();
}

void fake_nccl_group_end() {
  push(nccl_domain(), "ncclGroupEnd");
  --group_depth;
  launch_and_pop();
}

/// Another library's payload is not the tracer's to read.
void fake_nccl_call_in_other_domain() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("other");
  push(domain, "ncclAllReduce", reinterpret_cast<const nvtxPayloadData_t*>(0xBAD0));
  nvtxDomainRangePop(domain);
}

}  // extern "C"
