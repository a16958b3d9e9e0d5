#pragma once

#include <span>

#include "analysis/failures/ending.hpp"

namespace gpuwhy {

/// The size of a request for memory, which may be unknown.
std::string request_words(std::uint64_t bytes);

/// `first` is one of the files'.
Failure describe_shortage(const Shortage& first, std::span<const Ending> files,
                          std::optional<double> step_s);
Failure describe_fault(const Fault& fault, const std::optional<SeenXid>& xid);
Failure describe_hardware_error(const SeenXid& xid);
Failure describe_host_kill(const KilledProcess& killed);

/// A sentence on the first collective on which the ranks disagree, or nothing.
std::string describe_unmatched_collective(std::span<const Ending> files);

/// Lists the kernels, says how sure that is, and sets the line if they all have the same.
void add_kernels(const Unfinished& unfinished, Failure& failure);

inline RankPlace rank_place(const FailedPlace& at, std::string state) {
  return {at.rank ? std::vector{*at.rank} : std::vector<int>{}, at.place.where, at.place.source,
          at.place.inside, std::move(state)};
}

}  // namespace gpuwhy
