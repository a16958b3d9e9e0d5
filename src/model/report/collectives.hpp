#pragma once

#include <cstdint>
#include <string>

#include "model/fields.hpp"

namespace gpuwhy {

/// The collectives of one kind on communicators of one size, as the mean of their ranks saw them.
struct CollectiveTotal {
  std::string name;
  std::optional<std::uint32_t> ranks;
  std::uint64_t count = 0;
  std::optional<std::uint64_t> bytes;
  std::uint64_t total_ns = 0;
  std::optional<std::uint64_t> waiting_ns;
  std::optional<double> bus_bytes_per_s;
  std::optional<int> latest_rank;
  std::optional<double> latest_share;
  std::string late_cause;
  std::uint64_t estimated_count = 0;
  std::uint64_t estimated_total_ns = 0;
  bool is_partial = false;

  static constexpr std::string_view class_name = "CollectiveTotal";
  static void fields(auto& self, auto& field) {
    field("name", self.name);
    field("ranks", self.ranks, {"Of each communicator"});
    field("count", self.count, {"On one rank, as traced. So are bytes, total_ns and waiting_ns"});
    field("bytes", self.bytes, {"Of the whole arrays"});
    field("total_ns", self.total_ns);
    field("waiting_ns", self.waiting_ns, {"The part of total_ns before the last rank came"});
    field("bus_bytes_per_s", self.bus_bytes_per_s, {"Of the transfer, as in nccl-tests"});
    field("latest_rank", self.latest_rank, {"Null where ranks take turns, or hardly wait"});
    field("latest_share", self.latest_share,
          {.description = "Of the waiting, that which is for the most awaited rank", .most = 1});
    field("late_cause", self.late_cause,
          {.description = "An idle cause of the last rank, or gpu-work", .or_null = true});
    field("estimated_count", self.estimated_count);
    field("estimated_total_ns", self.estimated_total_ns);
    field("partial", self.is_partial,
          {"Not all ranks were compared, so waiting_ns and bus_bytes_per_s are lower bounds"});
  }
};

}  // namespace gpuwhy
