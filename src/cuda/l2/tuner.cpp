#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cuda/l2/stream_timer.hpp"
#include "gpuwhy/error.hpp"
#include "gpuwhy/l2_policy.hpp"
#include "support/printed.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

void check_buffers(const StreamCache& cache, const std::vector<MemoryRange>& buffers) {
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const MemoryRange& buffer = buffers[index];
    if (buffer.num_bytes == 0) throw InputError{fmt::format("buffer {} is empty", index)};
    // A buffer may be larger than any window.
    const auto problem =
        check_window({const_cast<void*>(buffer.base_ptr), buffer.num_bytes},
                     {.max_window_bytes = buffer.num_bytes}, cache.allocation_at(buffer.base_ptr));
    if (!problem) continue;
    throw InputError{fmt::format("{}: buffer {}: {}", problem->rule, index, problem->message)};
  }
}

/// The driver rounds to steps that it does not publish, or ignores requests, so this asks it.
std::vector<std::size_t> grantable_set_asides(StreamRef stream, const L2Limits& limits) {
  constexpr std::size_t steps = 12;
  std::set<std::size_t> granted;
  for (std::size_t step = 0; step <= steps; ++step) {
    const ScopedL2Policy scope{stream,
                               {.set_aside_bytes = limits.max_set_aside_bytes * step / steps}};
    granted.insert(*scope.granted().set_aside_bytes);
  }
  return {granted.begin(), granted.end()};
}

}  // namespace

L2Tuning tune_l2(StreamRef stream, const std::vector<MemoryRange>& buffers,
                 const std::function<void()>& work, const L2TuneOptions& options) {
  if (buffers.empty()) throw InputError{"tune_l2 needs at least one buffer"};
  if (!work) throw InputError{"tune_l2 needs work to time, but the function is empty"};
  if (options.budget_ms == 0) throw InputError{"budget_ms must be at least 1"};

  StreamTimer timer{stream, work, options.reset};
  const L2Limits limits = l2_limits(stream);
  {
    const StreamCache cache{stream};
    if (cache.is_capturing()) throw InputError{"tune_l2 cannot time work during a stream capture"};
    check_buffers(cache, buffers);
  }
  const std::string support = printed(limits.support);
  if (limits.max_window_bytes == 0) {
    return {.outcome = L2Outcome::unsupported, .summary = "no window helps: " + support};
  }

  const CandidateSpace space{buffers, grantable_set_asides(stream, limits), limits};
  L2Tuning tuning = search_policies(space, timer, static_cast<double>(options.budget_ms) / 1000);
  if (options.reset) options.reset();
  if (limits.support != L2Support::full) tuning.summary += "; " + support;
  return tuning;
}

std::ostream& operator<<(std::ostream& stream, const L2Tuning& tuning) {
  stream << tuning.summary;
  if (tuning.trials.empty()) return stream;
  constexpr const char* row = "\n{:>6}  {:>9}  {:>9}  {:>9}  {:>9}  {:>6}  {:>7}";
  stream << fmt::format(row, "buffer", "window", "hit ratio", "miss", "set-aside", "gain",
                        "samples");
  for (std::size_t place = 0; place < std::min<std::size_t>(tuning.trials.size(), 10); ++place) {
    const L2Trial& trial = tuning.trials[place];
    const AccessPolicyWindow& window = trial.policy.window;
    const auto& set_aside = trial.policy.set_aside_bytes;
    stream << fmt::format(row, trial.buffer, format_bytes(window.num_bytes),
                          fmt::format("{:.2f}", window.hit_ratio),
                          window.miss_prop == AccessProperty::normal ? "normal" : "streaming",
                          set_aside ? format_bytes(*set_aside) : "unchanged",
                          fmt::format("{:.3f}×", trial.gain), trial.samples);
  }
  return stream;
}

}  // namespace gpuwhy
