#pragma once

#include <cstdint>

struct CUstream_st;

namespace gpuwhy {

/// The caller's `cudaStream_t` or `CUstream`, which converts to this and stays the caller's.
/// A null stream means what it means to the CUDA calls beside it: the per-thread default stream in
/// a file compiled with `--default-stream per-thread`, and else the legacy one.
class StreamRef {
 public:
  static constexpr std::uintptr_t legacy = 1;
  static constexpr std::uintptr_t per_thread = 2;

  // A template, so that files compiled in the two ways get two functions in one program.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  template <std::uintptr_t Default = per_thread>
#else
  template <std::uintptr_t Default = legacy>
#endif
  StreamRef(CUstream_st* stream)
      : handle_{stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(Default)} {
  }

  /// Never null.
  CUstream_st* handle() const { return handle_; }

 private:
  CUstream_st* handle_;
};

}  // namespace gpuwhy
