#pragma once

#include "analysis/segment/plan.hpp"

namespace gpuwhy {

/// Lets the segments in trace windows stand for the launches between them, and measures how much
/// tracing slowed them. See docs/report.md.
void weigh_trace_windows(const EventSource& source, const Survey& survey,
                         std::map<Lane, Plan>& lanes);

}  // namespace gpuwhy
