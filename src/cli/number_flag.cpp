#include "cli/number_flag.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "support/parse_number.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {

CLI::Option* add_whole_number_flag(CLI::App& command, const std::string& name, std::uint64_t least,
                                   std::uint64_t most,
                                   const std::function<void(std::uint64_t)>& set,
                                   const std::string& help, const std::string& most_in_words) {
  const auto parse = [=](const std::string& text) {
    const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(text);
    if (number && *number >= least && *number <= most) return set(*number);
    throw CLI::ValidationError{name, fmt::format("'{}' is not a whole number from {} to {}{}", text,
                                                 least, most, most_in_words)};
  };
  return command.add_option_function<std::string>(name, parse, help);
}

std::uint64_t parse_size(const std::string& name, const std::string& text, std::uint64_t least) {
  // As for dd, M and MiB are 2^20, and MB is 10^6. CLI11's AsSizeValue takes no fractions.
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  for (int power = 1; const std::string letter : {"k", "m", "g", "t"}) {
    units[letter] = units[letter + "ib"] = std::pow(1024, power);
    units[letter + "b"] = std::pow(1000, power++);
  }
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(lower_case(trim(text.substr(digits))));
  const double bytes = unit != units.end()
                           ? parse_number<double>(text.substr(0, digits)).value_or(0) * unit->second
                           : 0;
  if (bytes >= double(least) && bytes < 1e18) return std::uint64_t(bytes);
  throw CLI::ValidationError{
      name, fmt::format("'{}' is not a size of at least {}, such as 500M or 2G", text,
                        format_bytes(least))};
}

}  // namespace gpuwhy
