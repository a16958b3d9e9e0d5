#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

// Each of these gives "n/a" for a figure that is absent or not finite.

std::string format_seconds(std::optional<double> seconds);        ///< 45.1 ms
std::string format_bytes(std::optional<double> bytes);            ///< 4.30 GiB
std::string format_bandwidth(std::optional<double> bytes_per_s);  ///< 25.5 GB/s
std::string format_flops(std::optional<double> flops_per_s);      ///< 610 TFLOP/s
std::string format_energy(std::optional<double> joules);          ///< 13.9 kJ
std::string format_percent(std::optional<double> ratio);          ///< 74%, 0.7%, <0.1%
std::string format_number(std::optional<double> value);           ///< 0.250, 22.2, 12,345

/// A finite value for programs to read: "1200.5", to six decimals and with no exponent.
std::string plain_decimal(double value);

/// "1,200".
std::string format_whole(std::uint64_t count);

/// "1 step", "1,200 steps".
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace gpuwhy
