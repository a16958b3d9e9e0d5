#pragma once

#include <optional>

#include "model/events.hpp"

namespace gpuwhy {

/// The values are stored in recordings.
enum class UploadRepeat : std::uint8_t {
  unchanged,   ///< The same bytes as in the last upload of that size.
  round_trip,  ///< The bytes that the last download put into that buffer.
};

/// An upload whose bytes the tracer sampled, to tell whether the GPU already had them. `repeat` is
/// absent where they were new.
struct CheckedUpload {
  Nanos start = 0;
  Correlation correlation = 0;
  ProcessId process = 0;
  std::optional<UploadRepeat> repeat;

  static constexpr TableNumber table = 12;
  static constexpr void columns(auto& row, auto column) {
    column(8, row.process);
    column(9, row.repeat);
  }
  bool make_known() const { return repeat <= UploadRepeat::round_trip; }
  bool operator==(const CheckedUpload&) const = default;
};

}  // namespace gpuwhy
