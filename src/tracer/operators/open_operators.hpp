#pragma once

#include "model/events.hpp"
#include "tracer/operators/torch_layout.hpp"

namespace gpuwhy {

/// The operators that one thread is inside. Those that make a CUDA call or a node of the backward
/// pass go to the RangeLog as they end.
class OpenOperators {
 public:
  void start(const torch::RecordFunction& record, bool is_node, const torch::Library& library,
             const OperatorReader& reader);
  void end(const torch::RecordFunction& record, const torch::Library& library);
  void add_cuda_call() { ++cuda_calls_; }
  bool is_in_node() const;

 private:
  struct Open {
    const torch::RecordFunction* record = nullptr;
    Nanos start = 0;
    std::uint32_t cuda_calls = 0;
    std::uint32_t sequence = 0;
    NameId inputs = 0;
    bool is_backward = false;
    bool runs_node = false;
    std::string_view matrix_operator;
  };

  void hand_inputs_to(std::string_view matrix_operator);

  std::array<Open, 32> open_;
  std::size_t depth_ = 0;
  std::uint32_t cuda_calls_ = 0;
};

}  // namespace gpuwhy
