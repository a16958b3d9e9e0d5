#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "model/interval.hpp"

namespace gpuwhy {

/// Times since the start of the run.
struct RangeFlags {
  std::optional<Nanos> from;
  std::optional<Nanos> to;

  /// Absent without either flag. Throws InputError for a range that is empty.
  std::optional<Interval> time() const;
};

/// Adds `--from` and `--to`.
void add_range_flags(CLI::App& app, RangeFlags& range);

}  // namespace gpuwhy
