#pragma once

#include <optional>

#include "tracer/row_queue.hpp"
#include "tracer/streams/call_arguments.hpp"
#include "tracer/streams/upload_checker.hpp"
#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// Makes the rows for what the job's calls wait for, and for what its uploads hold. Thread-safe.
/// CUPTI's own records would not do: they count a poll as a wait, and an event's has no host time.
class StreamLog {
 public:
  StreamLog(const Cupti& cupti, RowQueue& rows);

  static bool watches(CUpti_CallbackId driver_call) {
    return dependency_reader(driver_call) != nullptr || copy_reader(driver_call) != nullptr;
  }

  /// The calling thread enters or leaves such a call, inside a trace window or between two.
  void on_call(CUpti_CallbackId driver_call, const CUpti_CallbackData& call, bool is_traced);
  /// Most such calls go unseen from now on.
  void on_detach() { uploads_.stop_awaiting_downloads(); }

 private:
  enum class Memory { pageable, pinned, not_the_hosts };

  void add_dependency(const DependencyArguments& given, const CUpti_CallbackData& call,
                      Nanos start);
  void add_copy(const CopyArguments& given, const CUpti_CallbackData& call, Nanos start);
  std::optional<std::uint32_t> number_of(CUstream stream, CUcontext context) const;
  Memory memory_at(std::uintptr_t address) const;

  const Cupti& cupti_;
  RowQueue& rows_;
  std::optional<CudaStreamQueries> driver_;
  UploadChecker uploads_;
};

}  // namespace gpuwhy
