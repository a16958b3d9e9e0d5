#include <fmt/format.h>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/gain.hpp"
#include "support/units.hpp"

namespace gpuwhy {

std::optional<Finding> find_pageable_copies(const Summary& run) {
  const SteadyState& steady = run.steady;
  const Cost& copies = steady.pageable_transfers;
  if (is_stragglers(run, IdleCause::pageable_copy) || copies.count == 0) return std::nullopt;
  const Nanos lost = copies.exposed + steady.time.idle[IdleCause::pageable_copy];
  const auto pinned_share = [&](double bytes_per_s) {
    return steady.share(static_cast<Nanos>(copies.bytes / bytes_per_s * second));
  };
  // At least: pinned, on PCIe 4. At most: on PCIe 5, and hidden behind the kernels.
  const double least = 0.9 * (steady.share(lost) - pinned_share(24e9));
  const double most =
      steady.share(lost) - std::max(0.0, pinned_share(55e9) - steady.share(steady.time.compute));
  const Place& waiting = steady.places[IdleCause::pageable_copy];
  return Finding{
      "pageable-copy",
      "Copies go through pageable memory",
      copies.place.where.empty() ? waiting : copies.place,
      fmt::format("Moving {} keeps kernels waiting for {}: {}.", transfer_volume(steady, copies),
                  time_lost(steady, lost), format_bandwidth(copies.bytes / to_seconds(lost))),
      run.runs_python
          ? "Keep the data in pinned memory (pin_memory=True, .pin_memory()) and copy "
            "it with non_blocking=True."
          : "Allocate the host buffer with cudaMallocHost and copy with cudaMemcpyAsync.",
      speedup_from_saving(least, most)};
}

}  // namespace gpuwhy
