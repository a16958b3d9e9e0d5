#pragma once

#include "analysis/findings/diagnosis.hpp"

// What the findings on ranks share.
namespace gpuwhy {

/// Whether the ranks mostly wait in sends and receives between pipeline stages.
bool is_pipeline(const Summary& run);

/// The share of the collectives' time that is a wait for the last rank. Where the ranks could not
/// be compared, it is what each rank's steps took beyond its quickest.
double late_share(const Summary& run);

/// Whether the time in collectives is mostly such a wait, and no straggler's.
inline bool ranks_take_turns(const Summary& run) { return !run.straggler && late_share(run) > 0.5; }

/// The GPU's time in collectives and nothing else, with or without sends and receives.
Cost exposed_collectives(const Profile& profile, bool with_sends);

}  // namespace gpuwhy
