#pragma once

#include <optional>
#include <set>
#include <vector>

#include "model/interval.hpp"

namespace gpuwhy {

/// What `run` finds each time that it looks at the job.
struct JobLook {
  Nanos time = 0;
  bool is_suspended = false;
  /// The machine has kept `run` waiting for this long since the last look, for a core or a page.
  Nanos held_up = 0;
};

/// Works out when the job was suspended. Often `run` is suspended with it, and has only a gap
/// between two looks to go by.
class SuspensionFinder {
 public:
  static constexpr Nanos look_period = 25 * millisecond;

  void add_look(const JobLook& look);

  /// A CUDA process of the job was running at this time.
  void add_sign_of_life(Nanos time) { signs_of_life_.insert(time); }

  /// The suspensions that are certain, given all signs of life up to `heard_until`, and when `run`
  /// and the job were last continued by a signal. With `max_time`, all that remain.
  std::vector<Interval> take(Nanos heard_until, Nanos run_continued, Nanos job_continued);

 private:
  struct Candidate {
    Interval time;
    bool was_seen = false;     ///< Or else it is only a gap between looks.
    bool was_held_up = false;  ///< The machine explains that gap.
  };

  Interval longest_silence_in(Interval time) const;

  std::optional<Nanos> last_look_;
  std::optional<Candidate> open_;
  std::vector<Candidate> ended_;
  std::set<Nanos> signs_of_life_;
};

}  // namespace gpuwhy
