#pragma once

#include <span>

#include "analysis/failures/ending.hpp"
#include "model/report/failure.hpp"

namespace gpuwhy {

/// The joint answer of a job's files. `signal` is the one that ended its command, if one did.
std::optional<Failure> find_failure(std::span<const Ending> files, std::optional<int> signal);

}  // namespace gpuwhy
