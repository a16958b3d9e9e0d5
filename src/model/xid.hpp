#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace gpuwhy {

/// A code with which the driver reports an error on a GPU.
struct Xid {
  std::uint32_t code;
  std::string_view meaning;
  bool ends_jobs = false;  ///< No job causes it, and those on that GPU rarely outlive it.
};

constexpr Xid known_xids[]{{0, "No Error"},
                           {13, "Graphics engine exception"},
                           {31, "GPU memory page fault"},
                           {43, "GPU stopped processing"},
                           {45, "Preemptive cleanup"},
                           {48, "Double bit ECC error", true},
                           {63, "Memory remapping event"},
                           {64, "Memory remapping failure"},
                           {74, "NVLink error", true},
                           {79, "GPU has fallen off the bus", true},
                           {92, "High single-bit ECC error rate"},
                           {94, "Contained ECC error"},
                           {95, "Uncontained ECC error", true},
                           {119, "GSP RPC timeout", true},
                           {120, "GSP error", true}};

constexpr Xid describe_xid(std::uint32_t code) {
  const auto* found = std::ranges::find(known_xids, code, &Xid::code);
  return found != std::end(known_xids) ? *found : Xid{code, "See NVIDIA's catalog of Xid errors"};
}

}  // namespace gpuwhy
