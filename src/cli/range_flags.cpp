#include "cli/range_flags.hpp"

#include <cmath>

#include "gpuwhy/error.hpp"

namespace gpuwhy {

std::optional<Interval> RangeFlags::time() const {
  if (!from && !to) return std::nullopt;
  const Interval range{from.value_or(0), to.value_or(max_time)};
  if (range.length() == 0) throw InputError{"--to must be later than --from."};
  return range;
}

void add_range_flags(CLI::App& app, RangeFlags& range) {
  const auto add = [&app](const std::string& name, std::optional<Nanos>& time, const char* help) {
    const auto set = [name, &time](double seconds) {
      if (!(seconds >= 0 && seconds <= to_seconds(max_time) - 1)) {
        throw CLI::ValidationError{name, "must be a number of seconds since the start of the run"};
      }
      time = std::llround(seconds * second);
    };
    app.add_option_function<double>(name, set, help)->type_name("SECONDS");
  };
  add("--from", range.from, "Leave out what lies before this time of the run");
  add("--to", range.to, "Leave out what lies after this time of the run");
}

}  // namespace gpuwhy
