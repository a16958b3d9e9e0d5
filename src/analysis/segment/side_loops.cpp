#include "analysis/segment/side_loops.hpp"

namespace gpuwhy {
namespace {

/// The host runs ahead of the GPU, so a few of a line's samples fall into the other loop's time.
constexpr double least_share_of_samples = 0.8;

using LineKey = std::pair<NameId, std::uint32_t>;

struct LineSamples {
  double all = 0;
  double beside_training = 0;
};

}  // namespace

std::vector<StackId> side_loop_frames(const EventSource& source, const std::vector<Loop>& loops,
                                      std::span<const Segment> segments) {
  const auto is_in_training = [&](const Segment& each) {
    return each.is_timed && loops[each.loop].trains();
  };
  const auto is_beside = [&](const Segment& each) {
    return each.is_timed && !is_in_training(each);
  };
  const auto began = std::ranges::find_if(segments, is_in_training);
  if (std::none_of(began, segments.end(), is_beside)) return {};

  const Catalog& catalog = source.catalog();
  const ProcessId process = began->process;
  const std::optional<ThreadId> thread = launching_threads(source)[process];
  std::vector<LineSamples> by_stack(catalog.stacks.size());
  auto segment = began;
  for (Cursor rows{source.rows<StackSample>()}; const StackSample* row = rows.next();) {
    while (segment != segments.end() && segment->time.end <= row->end) ++segment;
    if (segment == segments.end()) break;
    if (row->process != process || row->thread != thread || !segment->is_timed ||
        !segment->time.contains(row->end))
      continue;
    ++by_stack[row->stack].all;
    by_stack[row->stack].beside_training += is_beside(*segment);
  }
  const auto line_of = [&](StackId id) {
    return LineKey{catalog.stacks[id].file, catalog.stacks[id].line};
  };
  std::map<LineKey, LineSamples> by_line;
  for (auto id = StackId(by_stack.size()); id-- > 1;) {
    for (LineSamples* sum : {&by_stack[catalog.stacks[id].caller], &by_line[line_of(id)]})
      *sum = {sum->all + by_stack[id].all, sum->beside_training + by_stack[id].beside_training};
  }
  std::vector<StackId> frames(by_stack.size());
  bool has_any = false;
  for (StackId id = 1; id < frames.size(); ++id) {
    const LineSamples& seen = by_line[line_of(id)];
    const bool is_its_own = catalog.stacks[id].users_own && seen.all > 0 &&
                            seen.beside_training >= least_share_of_samples * seen.all;
    const StackId outer = frames[catalog.stacks[id].caller];
    frames[id] = outer == 0 && is_its_own ? id : outer;
    has_any |= is_its_own;
  }
  return has_any ? frames : std::vector<StackId>{};
}

}  // namespace gpuwhy
