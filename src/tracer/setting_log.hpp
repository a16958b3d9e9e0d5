#pragma once

#include <bitset>
#include <mutex>
#include <optional>
#include <vector>

#include "tracer/channel.hpp"
#include "tracer/lasting_rows.hpp"
#include "tracer/setting_arguments.hpp"
#include "tracer/stacks/stack_sampler.hpp"
#include "vendor/cuda_queries.hpp"

namespace gpuwhy {

/// The job's calls that set L2 policies or make resource views, in bounded memory. Thread-safe.
class SettingLog {
 public:
  SettingLog(StackSampler& stacks, LastingRows& lasting);

  /// The calling thread enters or leaves a call of `function`.
  void on_call(const SettingFunction& function, const CUpti_CallbackData& call);

  /// Sends what has happened since the last call. For one thread at a time.
  void send(Channel& channel);

 private:
  void add_l2(L2Call row, std::optional<std::uint64_t> set_aside_before);
  void add_view(ViewCall row, const TextureArguments& texture, bool of_runtime);
  std::optional<ArrayShape> describe(const CUDA_RESOURCE_DESC& resource) const;
  std::optional<std::uint64_t> set_aside() const;
  template <class Row>
  void keep(std::vector<Row>& rows, const Row& row);

  StackSampler& stacks_;
  LastingRows& lasting_;
  std::optional<CudaQueries> driver_;
  bool loss_was_noted_ = false;

  std::mutex mutex_;
  std::vector<L2Call> l2_calls_;
  std::vector<ViewCall> view_calls_;
  std::bitset<256> set_aside_is_known_;  ///< By device.
  bool dropped_ = false;
};

}  // namespace gpuwhy
