#include "run/suspension_finder.hpp"

#include <utility>

namespace gpuwhy {
namespace {

/// Twice the time between a running tracer's signs of life.
constexpr Nanos shortest_suspension = 200 * millisecond;

/// For the signals that ended a suspension to be read by another thread.
constexpr Nanos time_to_settle = 500 * millisecond;

}  // namespace

void SuspensionFinder::add_look(const JobLook& look) {
  const Nanos previous = std::exchange(last_look_, look.time).value_or(look.time);
  const Interval missed{previous + look_period, look.time};
  if (missed.length() >= shortest_suspension) {
    if (!open_) open_ = {missed, false, look.held_up >= missed.length() / 2};
    open_->time.end = look.time;
  }
  if (look.is_suspended) {
    open_ = {{open_ ? open_->time.start : look.time, look.time}, true};
  } else if (open_) {
    ended_.push_back(*std::exchange(open_, {}));
  }
}

Interval SuspensionFinder::longest_silence_in(Interval time) const {
  Interval longest;
  for (Nanos from = time.start; from < time.end;) {
    const auto sign = signs_of_life_.upper_bound(from);
    const Interval silence{from,
                           sign == signs_of_life_.end() ? time.end : std::min(*sign, time.end)};
    if (silence.length() > longest.length()) longest = silence;
    from = silence.end;
  }
  return longest;
}

std::vector<Interval> SuspensionFinder::take(Nanos heard_until, Nanos run_continued,
                                             Nanos job_continued) {
  if (heard_until == max_time && open_) ended_.push_back(*std::exchange(open_, {}));
  std::vector<Interval> found;
  for (; !ended_.empty() && ended_.front().time.end + time_to_settle <= heard_until;
       ended_.erase(ended_.begin())) {
    const auto [time, was_seen, was_held_up] = ended_.front();
    // A gap that ends without any signal was a freeze, unless the machine was too busy.
    const bool was_frozen = run_continued < time.start && !was_held_up;
    if (!was_seen && job_continued < time.start && !was_frozen) continue;
    // Processes stop and go on one after another, so there may be life near both ends.
    const Interval silence = longest_silence_in(time);
    if (silence.length() >= std::max(shortest_suspension, time.length() / 2)) {
      found.push_back(silence);
    }
  }
  Nanos needed_from = open_ ? open_->time.start : last_look_.value_or(0);
  if (!ended_.empty()) needed_from = ended_.front().time.start;
  signs_of_life_.erase(signs_of_life_.begin(), signs_of_life_.lower_bound(needed_from));
  return found;
}

}  // namespace gpuwhy
