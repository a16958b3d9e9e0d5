#pragma once

#include <string>

#include "model/comparison.hpp"
#include "render/report_tables.hpp"

// What the formats for people say of a comparison in the same words.
namespace gpuwhy {

std::string verdict_text(const Comparison& runs);
std::string time_change_text(const TimeChange& time);
/// The range of each side's times. Empty for one run a side.
std::string runs_text(const TimeChange& time);
std::string gate_reason(const Gate& gate, const TimeChange& time);

struct DiffTables {
  TableRows shares;
  TableRows kernels;
  TableRows memory;
};

DiffTables diff_tables(const Comparison& runs);

}  // namespace gpuwhy
