#pragma once

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/host/launch_table.hpp"
#include "model/event_source.hpp"
#include "model/report.hpp"

namespace gpuwhy {

/// The tables of kernels, copies and ranges, by name, so that several files add up.
struct Totals {
  std::map<std::string, KernelTotal> kernels;
  std::map<std::pair<std::string, bool>, CopyTotal> copies;
  std::map<std::string, RangeTotal> ranges;

  void fill(Report& report) const;
};

std::string_view copy_kind(const GpuOp& op);

/// Counts one file's operations by their ids.
class OpTally {
 public:
  explicit OpTally(const Catalog& catalog) : by_name_(catalog.names.size()) {}

  /// `is_steady`: it counts in the figures for a step. `untraced` is as in Segment.
  void add(const GpuOp& op, const Launch* launch, bool is_steady, double untraced);

  void merge(const OpTally& other);

  /// Adds the operations, and the source's ranges. The estimates are for `weight` such files.
  void add_to(Totals& totals, const EventSource& source, std::size_t weight) const;

 private:
  struct Named {
    std::uint64_t count = 0;
    Nanos total = 0;
    std::uint64_t steady_count = 0;
    Nanos steady_total = 0;
    std::uint64_t steady_gpus = 0;  ///< A bit for each. One machine has fewer than 64.
    double untraced_count = 0;
    double untraced_ns = 0;
    Nanos longest = -1;
    LaunchShape shape;
    Nanos launched_inside = 0;
  };

  std::vector<Named> by_name_;
  std::map<std::tuple<OpKind, CopyDirection, bool>, CopyTotal> copies_;
};

}  // namespace gpuwhy
