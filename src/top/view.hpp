#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "top/process_table.hpp"

namespace gpuwhy::top {

enum class Page : std::uint8_t { overview, plots, processes };
enum class Mode : std::uint8_t { browsing, help, filtering, choosing_signal, confirming };

struct SignalChoice {
  char key;
  int number;
  std::string_view name;
};

/// What the user has chosen to see and do.
struct View {
  Page page = Page::overview;
  Mode mode = Mode::browsing;
  ProcessQuery query;
  /// A process and not a position, so that the rows may move under it.
  std::optional<ProcessRow> selected;
  SignalChoice signal{};
  Line message;  ///< Shown until the next key.

  // Drawing keeps these within bounds.
  int first_gpu = 0;
  int first_process = 0;
  int processes_in_sight = 1;
};

}  // namespace gpuwhy::top
