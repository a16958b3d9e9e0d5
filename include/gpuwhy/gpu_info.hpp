#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

/// A GPU's identity, which reads and writes the bytes of `tensorflow.GPUInfo`.
/// Bytes that are malformed, and text that is not UTF-8, throw InputError.
struct GpuInfo {
  std::string model{};
  std::string uuid{};
  std::string bus_id{};          ///< As Linux spells it: 0000:3b:00.0.
  std::string unknown_fields{};  ///< Other fields of a parsed message, which are written back.

  std::string serialize() const;
  static GpuInfo parse(std::string_view bytes);

  /// With its length in front, as in a stream of messages.
  std::string serialize_delimited() const;

  /// Takes one such message off the front of `bytes`, which a failure leaves as it was.
  static GpuInfo parse_delimited(std::string_view& bytes);

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const GpuInfo&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const GpuInfo& gpu);

/// Every GPU that the driver can identify, in NVML's order; none on a machine with no driver.
/// Throws DriverError for a driver that is installed but fails.
std::vector<GpuInfo> list_gpus();

}  // namespace gpuwhy

template <>
struct std::hash<gpuwhy::GpuInfo> {
  std::size_t operator()(const gpuwhy::GpuInfo& gpu) const noexcept;
};
