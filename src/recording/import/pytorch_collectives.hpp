#pragma once

#include <optional>
#include <string>

#include "recording/import/json_text.hpp"
#include "recording/import/trace_builder.hpp"

namespace gpuwhy::recording {

/// What torch.profiler writes on `record_param_comms`, and again on the kernel that it launched.
class CollectiveArguments {
 public:
  /// Reads the key's value if it is one of these.
  bool read(JsonText& text, std::string_view key);

  /// Without times, thread and process. Nothing for any other event, and for a wait or a barrier.
  std::optional<CollectiveCall> call(TraceBuilder& builder) const;

 private:
  std::string name_;
  std::uint64_t group_name_ = 0;  ///< These two: hashes.
  std::uint64_t group_ranks_ = 0;
  std::uint64_t order_ = 0;
  std::uint64_t elements_in_ = 0;
  std::uint64_t elements_out_ = 0;
  std::uint32_t element_bytes_ = 0;
  std::uint32_t ranks_ = 0;
};

/// Fills the table of collectives from a trace's kernels, or else from its operators.
class PytorchCollectives {
 public:
  explicit PytorchCollectives(TraceBuilder& builder) : builder_{builder} {}

  void add_operator(const CollectiveArguments& arguments, const Range& range);
  /// For the operation that the builder has just been given.
  void add_kernel(const CollectiveArguments& arguments);
  /// Once the operations have their processes, and before they are sorted.
  void finish();

 private:
  TraceBuilder& builder_;
  std::vector<std::pair<std::size_t, CollectiveCall>> of_kernels_;  ///< By position in their table.
};

/// Where nothing else names a trace's collectives, PyTorch's ranges such as `nccl:all_to_all` do.
void name_collectives_by_ranges(EventTables& tables);

}  // namespace gpuwhy::recording
