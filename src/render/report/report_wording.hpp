#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/time_parts.hpp"

// What the formats for people say in the same words. Names in the results are not yet escaped.
namespace gpuwhy {

std::string joined(const std::vector<std::string>& parts);

/// How long the job ran, how it ended, and on what.
std::vector<std::string> run_facts(const Report& report);

struct HeadlineFigure {
  std::string label;
  std::string value;
  std::vector<std::string> details;
  std::vector<std::string> activity;  ///< How much of the chip worked.
};

std::vector<HeadlineFigure> headline_figures(const Report& report);

std::string time_split_title(const Report& report);

/// Largest first, with those under 1% as one. Empty without a trace.
std::vector<TimePart> largest_time_parts(const TimeSplit& time);

std::string step_times_title(const Report& report);
std::string step_times_text(const Steps& steps, const TraceQuality& trace);

/// Empty for a finding without a predicted gain.
std::string gain_text(const Finding& finding);

/// How far the model behind the gains is off.
std::string replay_text(const ReplayQuality& replay);

std::string host_use_text(const Report& report);

/// Where many ranks each bring a note of one kind, the first stands for them all.
std::vector<Note> folded_notes(const Report& report);

}  // namespace gpuwhy
