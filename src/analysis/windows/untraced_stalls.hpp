#pragma once

#include "analysis/profile/profile.hpp"
#include "analysis/segment/plan.hpp"

// Stalls that come now and then are measured over the whole run, from stack samples. The trace
// windows stand only for the rest.
namespace gpuwhy {

/// Keeps the segments that hold such a stall from standing for others. A cause that most segments
/// have is left to the windows.
void set_stalls_apart(std::vector<Segment>& segments, Stalls& stalls);

/// The time for which stalls kept the GPU idle in a segment between trace windows.
ByCause<double> exposed_stalls(const Segment& segment, const Survey& survey);

/// The same for a whole plan, as a profile of that time alone.
Profile untraced_stalls(const Plan& plan, const Survey& survey);

/// The copies that saves made in such a segment, which count as launches but are no steps.
double launches_of_saves(const EventSource& source, const Segment& segment, const Survey& survey);

/// How many of each cause began after start-up, traced or not. Infinite where thinning lost that.
ByCause<double> count_stalls(const Plan& plan, const Survey& survey);

}  // namespace gpuwhy
