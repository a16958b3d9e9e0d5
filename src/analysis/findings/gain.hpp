#pragma once

#include <string>

#include "analysis/summary.hpp"

namespace gpuwhy {

/// Which saving to expect: `most` where the usual fix removes the loss outright.
enum class Likely { middle, most };

/// The speed-up from saving between these shares of the steady state's time. A range wider than a
/// factor of two is narrowed to the part that is likely.
Speedup speedup_from_saving(double least, double most, Likely likely = Likely::middle);

inline bool is_worthwhile(Speedup speedup) { return speedup.low >= 1.05; }

/// The share of shorter GPU work that would shorten the job: none while the host is slower.
double gpu_bound_share(const SteadyState& steady);

/// Whether a straggler's finding already reports this cause.
inline bool is_stragglers(const Summary& run, IdleCause cause) {
  return run.straggler && run.straggler->cause == cause;
}

/// "33.0 ms a step (74%)", or "2.10 s (74% of the time)" where nothing repeats.
std::string time_lost(const SteadyState& steady, Nanos part);

/// "12 syncs a step", or "12 syncs" where nothing repeats.
std::string how_often(const SteadyState& steady, std::uint64_t count, std::string_view noun);

/// "96.0 MiB a step".
std::string transfer_volume(const SteadyState& steady, const Cost& transfers);

}  // namespace gpuwhy
