#pragma once

#include "model/report.hpp"
#include "render/change_wording.hpp"
#include "render/html/table.hpp"

// What the report and the comparison both show.
namespace gpuwhy::html {

std::string command_text(const Report& report);

/// "GPU 0", or "rank 3, GPU 0".
std::string gpu_label(const GpuReport& gpu);

/// "grid 4×1×1, block 128×1×1". Empty where it is unknown.
std::string shape_text(const LaunchShape& shape);

/// The command, and how and where it ran.
Markup run_line(const Report& report);

/// Lines of source, with their files.
Markup place_lines(const Place& place);

/// `link` goes at its foot.
Markup finding_card(const Finding& finding, const Markup& badge, const Markup& link = {});

Markup change_cards(const std::vector<ChangeItem>& items);

Markup note_list(const std::vector<Note>& notes);

/// A dot in the colour of a part of the time, and its label. `part` is a TimePart's id.
Markup part_label(std::string_view part, std::string_view label);
/// A stretch of an SVG bar, in shares of its width.
Markup bar_segment(std::string_view part, double from, double share, const Markup& hint = {});
Markup share_bar(std::string_view part, double share);
/// All parts of the traced time in one bar.
Markup split_bar(const TimeSplit& time);

/// A kernel's short name, which unfolds to its whole name and `more`.
Markup kernel_name(const std::string& name, const std::string& more = "");

Cell seconds_cell(std::optional<double> seconds, bool is_estimate = false);
Cell percent_cell(std::optional<double> share);

}  // namespace gpuwhy::html
