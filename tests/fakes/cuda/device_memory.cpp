// The fake driver's device memory, which runs out.

#include <map>
#include <mutex>
#include <numeric>
#include <ranges>

#include "api_call.hpp"
#include "streams.hpp"

using namespace fake_cuda;

namespace {

std::mutex blocks_mutex;
auto& blocks = *new std::map<int, std::uint64_t>;

std::uint64_t capacity() { return std::uint64_t(setting("FAKE_CUDA_MEMORY_MIB", 81920)) << 20; }

std::uint64_t taken() {
  const auto sizes = std::views::values(blocks);
  return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
}

/// The lowest free number, since real addresses are used again too. 0 if there is no room.
int take_block(std::uint64_t bytes) {
  const std::lock_guard lock{blocks_mutex};
  if (taken() + bytes > capacity()) return 0;
  int block = 1;
  while (!blocks.try_emplace(block, bytes).second) ++block;
  return block;
}

CUdeviceptr address_of(int block) { return CUdeviceptr(block) << 40; }

void report_block(int block, std::uint64_t bytes, bool released) {
  submit({.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
          .bytes = bytes,
          .released = released,
          .address = address_of(block)},
         0);
}

}  // namespace

extern "C" {

int fake_cuda_allocate(int mib) {
  const std::size_t bytes = std::size_t(mib) << 20;
  ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020);
  CUdeviceptr address = 0;
  prepare_entry([&] {
    const int block = take_block(bytes);
    if (block == 0) return CUDA_ERROR_OUT_OF_MEMORY;
    report_block(block, bytes, false);
    address = address_of(block);
    return CUDA_SUCCESS;
  });
  call.returns(cuMemAlloc(&address, bytes));
  return int(address / address_of(1));
}

void fake_cuda_free(int block) {
  const ApiCall call = runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020);
  next_entry_does([=] {
    std::unique_lock lock{blocks_mutex};
    const auto freed = blocks.extract(block);
    lock.unlock();
    expect(!freed.empty(), "a block was freed that is not allocated");
    report_block(block, freed.mapped(), true);
  });
  cuMemFree(address_of(block));
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  const std::lock_guard lock{blocks_mutex};
  *total = capacity();
  *free = capacity() - taken();
  return CUDA_SUCCESS;
}

void fake_cuda_fail_to_pin() {
  runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMallocHost_v3020).returns(CUDA_ERROR_OUT_OF_MEMORY);
}

}  // extern "C"
