#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// One lasting copy of each kernel's name, so that a kernel is the same with and without CUPTI.
/// Null where there is no name, or no room for it. Thread-safe.
class KernelNames {
 public:
  explicit KernelNames(const CudaLaunchQueries& driver) : driver_{driver} {}

  const char* of_function(CUfunction function) { return find(function, true); }
  const char* of_cupti(const char* name) { return find(name, false); }

  /// Handles and CUPTI's copies may now stand for other kernels.
  void forget_addresses();

 private:
  const char* find(const void* address, bool is_handle);
  const char* look_up(const void* address, bool is_handle);
  const char* ask_driver(const void* handle) const;

  const CudaLaunchQueries& driver_;
  std::atomic<std::uint32_t> generation_ = 1;

  std::mutex mutex_;
  std::unordered_map<const void*, const char*> by_address_;
  std::unordered_set<std::string> names_;
  std::size_t name_bytes_ = 0;
};

}  // namespace gpuwhy
