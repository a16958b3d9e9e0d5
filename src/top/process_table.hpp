#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "top/frame.hpp"
#include "top/line.hpp"

namespace gpuwhy::top {

/// In the order of the table's columns.
enum class SortKey : std::uint8_t { gpu, pid, user, job, memory, share, command };
inline constexpr std::array<std::string_view, 7> sort_key_names{"gpu",    "pid",   "user",   "job",
                                                                "memory", "share", "command"};

/// Which processes are listed, and in what order.
struct ProcessQuery {
  SortKey sort = SortKey::memory;
  bool reversed = false;
  std::string filter;  ///< Words that must all be in the row, in any case; `gpu:N` picks a GPU.
};

/// One process on one GPU.
struct ProcessRow {
  int gpu = 0;
  GpuProcess process;
  std::string command;
  std::string finding{};

  bool is(const ProcessRow& other) const {
    return gpu == other.gpu && process.pid == other.process.pid &&
           process.start_ticks == other.process.start_ticks;
  }
};

std::vector<ProcessRow> list_processes(const Frame& frame, const ProcessQuery& query);

/// The titles and a line for each row, or else a line that says why there is none.
Lines process_table(const Frame& frame, const std::vector<ProcessRow>& rows,
                    const ProcessQuery& query, int width);

}  // namespace gpuwhy::top
