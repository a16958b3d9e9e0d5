#pragma once

#include <cstdint>
#include <optional>

#include "model/fields.hpp"

namespace gpuwhy {

struct Latency {
  std::uint64_t count = 0;
  double median_s = 0;
  double p95_s = 0;

  static constexpr std::string_view class_name = "Latency";
  static void fields(auto& self, auto& field) {
    field("count", self.count, {"Of those that were timed"});
    field("median_s", self.median_s);
    field("p95_s", self.p95_s);
  }
};

/// The load of a job that waits for requests or for its user, and the times of its work.
struct Serving {
  double load = 0;
  double gpu_utilization = 0;
  std::optional<Latency> request;
  std::optional<Latency> prefill;
  std::optional<Latency> decode;
  std::optional<Latency> decode_gap;

  static constexpr std::string_view class_name = "Serving";
  static void fields(auto& self, auto& field) {
    field("load", self.load,
          {.description = "The share of the run after start-up in which it had work", .most = 1});
    field("gpu_utilization", self.gpu_utilization, {.description = "Of that time", .most = 1});
    field("request", self.request, {"From a request's or batch's first GPU operation to its last"});
    field("prefill", self.prefill, {"From that first operation to the first decode step"});
    field("decode", self.decode, {"One decode step"});
    field("decode_gap", self.decode_gap, {"The GPU's idle time between two decode steps"});
  }
};

}  // namespace gpuwhy
