#pragma once

#include "model/report/failure.hpp"

namespace gpuwhy {

struct FailureRow {
  std::string who;  ///< "ranks 1-7: in a collective"
  Place place;
};

/// The kernels and the ranks, and then the threads and workers that stand in the user's code.
/// Beyond `most`, a last row counts the others.
std::vector<FailureRow> failure_rows(const Failure& failure, std::size_t most);

/// Printable.
std::string one_line(const FailureRow& row);

}  // namespace gpuwhy
