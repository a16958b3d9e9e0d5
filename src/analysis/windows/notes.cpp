#include "analysis/windows/notes.hpp"

#include <fmt/format.h>

#include "support/units.hpp"

namespace gpuwhy {

std::vector<Note> extrapolation_notes(const TraceQuality& trace) {
  const Extrapolation& all = *trace.extrapolation;
  // A margin that reaches below nothing only says that the windows differ.
  const bool has_margin = all.margin && *all.margin < 1;
  // Not "was traced": thinning may have dropped some of what was.
  std::string text =
      fmt::format("The trace covers {} of the job, in {}. Figures marked ~ are estimates ({}). ",
                  format_percent(trace.coverage), format_count(all.windows, "window"),
                  has_margin ? "their sum ±" + format_percent(std::max(*all.margin, 0.001))
                             : "of unknown error");
  if (!all.slowdown) {
    text += "Times include any slowdown by tracing, which could not be measured.";
  } else if (*all.slowdown >= 0.01) {
    text += fmt::format("Times are corrected for the {} by which tracing slowed those windows.",
                        format_percent(all.slowdown));
  } else {
    text += "Tracing did not slow them.";
  }
  std::vector<Note> notes{{"windows", text}};
  if (all.windows_differ) {
    notes.push_back(
        {"windows-differ",
         "The steps within the windows are not like all of the job's work, so shares and findings "
         "may miss a phase or a stall. For all of it, run with --trace full."});
  }
  return notes;
}

}  // namespace gpuwhy
