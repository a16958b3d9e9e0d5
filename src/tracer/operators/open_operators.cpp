#include "tracer/operators/open_operators.hpp"

#include <ranges>
#include <span>

#include "model/matrix_operators.hpp"
#include "tracer/guest.hpp"
#include "tracer/range_log.hpp"

namespace gpuwhy {

void OpenOperators::start(const torch::RecordFunction& record, bool is_node,
                          const torch::Library& library, const OperatorReader& reader) {
  // So deep a stack holds operators that ended on another thread. None of it is sure.
  if (depth_ == open_.size()) depth_ = 0;
  Open added{&record, wire::now(), cuda_calls_, reader.sequence(record), 0, is_node};
  if (is_node) {
    // The engine's range around a node also holds the kernels that sum the node's gradients.
    if (depth_ > 0 && std::exchange(open_[depth_ - 1].runs_node, false)) {
      open_[depth_ - 1].sequence = added.sequence;
      open_[depth_ - 1].is_backward = true;
    }
  } else {
    const std::string_view name = library.name_of(&record);
    added.runs_node = name.starts_with("autograd::engine::evaluate_function");
    if (const auto* known = std::ranges::find(matrix_operators, name);
        known != std::end(matrix_operators)) {
      hand_inputs_to(added.matrix_operator = *known);
      added.inputs = RangeLog::instance().intern_if_room(reader.inputs(record));
    }
  }
  open_[depth_++] = added;
}

bool OpenOperators::is_in_node() const {
  // A node may compute the forward pass again.
  for (const Open& open : std::span{open_}.first(depth_) | std::views::reverse) {
    if (open.sequence != 0) return open.is_backward;
  }
  return false;
}

/// Autocast and sharded tensors call an operator again, with what the GPU really gets.
void OpenOperators::hand_inputs_to(std::string_view matrix_operator) {
  for (Open& outer : std::span{open_}.first(depth_)) {
    if (outer.matrix_operator == matrix_operator) outer.inputs = 0;
  }
}

void OpenOperators::end(const torch::RecordFunction& record, const torch::Library& library) {
  std::size_t depth = depth_;
  while (depth > 0 && open_[depth - 1].record != &record) --depth;
  if (depth == 0) return;
  depth_ = depth - 1;
  const Open& ended = open_[depth_];
  if (ended.cuda_calls == cuda_calls_) {
    const bool made_node =
        ended.sequence != 0 && !ended.is_backward &&
        static_cast<std::uint32_t>(library.next_sequence()) + 1 != ended.sequence;
    if (!made_node) return;
  }
  RangeLog::instance().add(library.name_of(&record), {.start = ended.start,
                                                      .thread = this_thread_id(),
                                                      .kind = RangeKind::framework_operator,
                                                      .is_backward = ended.is_backward,
                                                      .sequence = ended.sequence,
                                                      .inputs = ended.inputs});
}

}  // namespace gpuwhy
