#pragma once

#include <string>

#include "model/comparison.hpp"
#include "render/text_style.hpp"

namespace gpuwhy {

std::string diff_text(const Comparison& runs, const TextStyle& style);
std::string diff_json(const Comparison& runs);
std::string diff_markdown(const Comparison& runs);

/// A row for each kernel, the largest change first.
std::string diff_csv(const Comparison& runs);
/// A row for each line or module that accounts for the change.
std::string diff_code_csv(const std::vector<CodeChange>& changes);
/// A row for each run, with its time.
std::string diff_runs_csv(const Comparison& runs);

}  // namespace gpuwhy
