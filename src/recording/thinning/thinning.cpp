#include "recording/thinning/thinning.hpp"

#include <fmt/format.h>

#include <map>

#include "recording/catalog_codec.hpp"
#include "recording/row_encoder.hpp"
#include "recording/thinning/joined_pauses.hpp"
#include "recording/thinning/joined_readings.hpp"
#include "recording/thinning/joined_samples.hpp"
#include "recording/thinning/joined_steps.hpp"
#include "support/units.hpp"

namespace gpuwhy::recording {
namespace {

constexpr std::string_view thinned_note_id = "thinned";

class ThinnedFile {
 public:
  ThinnedFile(const EventSource& source, const DetailBudget& budget, ChunkWriter& file)
      : source_{source},
        catalog_{source.catalog()},
        plan_{plan_thinning(source, budget)},
        lasting_{source, plan_},
        file_{file} {}

  void write(std::string_view why) {
    write_catalog(why);
    for_each_table([this]<class Row>() { this->write_table<Row>(); });
  }

 private:
  template <class... Entry>
  void add_entry(const Entry&... entry) {
    entries_.add(entry...);
    if (entries_.size() >= catalog_bytes_per_chunk) file_.write(new_header(), entries_.take());
  }

  ChunkHeader new_header() const {
    return {.gpus = std::uint16_t(catalog_.gpus.size()),
            .processes = std::uint16_t(catalog_.processes.size())};
  }

  void write_catalog(std::string_view why) {
    add_entry(catalog_.run);
    for (GpuId id = 0; const auto& gpu : catalog_.gpus) add_entry(id++, gpu);
    for (ProcessId id = 0; const auto& process : catalog_.processes) add_entry(id++, process);
    for (NameId id = 1; id < catalog_.names.size(); ++id) add_entry(id, catalog_.names[id]);
    for (StackId id = 1; id < catalog_.stacks.size(); ++id) add_entry(id, catalog_.stacks[id]);
    for (const Note& note : catalog_.notes) {
      if (note.id != thinned_note_id) add_entry(note);
    }
    add_entry(
        Note{std::string{thinned_note_id},
             fmt::format("Of the first {} only a sample is kept, {}",
                         format_seconds(to_seconds(std::max<Nanos>(0, plan_.recent_from))), why)});
    if (catalog_.lost_settings) add_entry(LostSettings{});
    if (catalog_.end) add_entry(*catalog_.end);
    file_.write(new_header(), entries_.take());
  }

  template <class Row>
  void write_chunks(std::span<Row> rows) {
    normalise(rows);
    for (std::size_t at = 0; at < rows.size(); at += rows_per_chunk) {
      ChunkHeader header = new_header();
      const std::string payload =
          encode_rows<Row>(rows.subspan(at, std::min(rows_per_chunk, rows.size() - at)), header);
      file_.write(header, payload);
    }
  }

  /// `keeps` may change the row. Returns whether any was left out.
  template <class Row>
  bool write_rows(auto keeps) {
    std::map<ProcessId, std::vector<Row>> lanes;
    bool is_any_dropped = false;
    for (Cursor rows{source_.rows<Row>()}; const Row* old = rows.next();) {
      Row row = *old;
      if (!keeps(row)) {
        is_any_dropped = true;
        continue;
      }
      std::vector<Row>& lane = lanes[lane_of(row)];
      lane.push_back(row);
      if (lane.size() < rows_per_chunk) continue;
      write_chunks<Row>(lane);
      lane.clear();
    }
    for (auto& lane : lanes) write_chunks<Row>(lane.second);
    return is_any_dropped;
  }

  template <class Row>
  void write_all(std::vector<Row> rows) {
    write_chunks<Row>(rows);
  }

  template <class Row>
  void write_table() {
    if constexpr (std::is_same_v<Row, Hole>) {
      write_all(joined_pauses(source_, plan_));
    } else if constexpr (std::is_same_v<Row, GpuReading>) {
      write_all(joined_gpu_readings(source_, plan_));
    } else if constexpr (std::is_same_v<Row, HostReading>) {
      write_all(joined_host_readings(source_, plan_));
    } else if constexpr (std::is_same_v<Row, MemoryEvent>) {
      write_all(joined_memory_events(source_, plan_, lasting_));
    } else if constexpr (std::is_same_v<Row, FailedCall>) {
      write_rows<Row>([&](const Row& row) { return lasting_.has(row); });
    } else if constexpr (std::is_same_v<Row, HeldTensors> || std::is_same_v<Row, LoggedLaunch>) {
      write_first_and_recent<Row>();
    } else if constexpr (IsTraceDetail<Row>) {
      PieceFinder piece_of{plan_.processes};
      write_rows<Row>([&](const Row& row) {
        const std::optional<std::size_t> at = piece_of(row);
        return at ? plan_.processes[row.process].all[*at].is_kept : row.start >= plan_.recent_from;
      });
    } else if constexpr (std::is_same_v<Row, StackSample> || std::is_same_v<Row, WorkerSample>) {
      write_samples<Row>();
    } else if constexpr (std::is_same_v<Row, LoggedStep>) {
      write_all(joined_steps(source_, plan_));
    } else if constexpr (std::is_same_v<Row, L2Call> || std::is_same_v<Row, ViewCall>) {
      write_settings<Row>();
    } else if constexpr (std::is_same_v<Row, Silence> || std::is_same_v<Row, HostKill>) {
      // Only the one that a job ends in is ever read.
      write_rows<Row>([&](const Row& row) { return row.start >= plan_.recent_from - 30 * second; });
    } else {
      write_rows<Row>([](const Row&) { return true; });
    }
  }

  /// A piece in which the job waited for days keeps only its first samples. Of those by the clock
  /// outside the kept trace windows, a few stand for all.
  template <class Row>
  void write_samples() {
    const PieceFinder piece_of{plan_.processes};
    std::map<const TracePiece*, std::uint64_t> counts;
    SampleJoiner joiner{plan_.interval_for(plan_.budget.rows / 32, plan_.processes.size())};
    write_rows<Row>([&](Row& row) {
      if (row.start >= plan_.recent_from) return true;
      if constexpr (std::is_same_v<Row, StackSample>) {
        if (lasting_.has(row)) return true;
      }
      const std::optional<std::size_t> at = piece_of(row);
      const TracePiece* piece = at ? &plan_.processes[row.process].all[*at] : nullptr;
      const bool is_kept = piece != nullptr && piece->is_kept;
      if constexpr (std::is_same_v<Row, StackSample>) {
        if (row.correlation == 0 && (row.weight_us > 0 || !is_kept)) return joiner.keeps(row);
      }
      return is_kept && ++counts[piece] <= plan_.budget.rows / 32;
    });
  }

  /// Returns whether any was left out.
  template <class Row>
  bool write_first_and_recent() {
    std::uint64_t count = 0;
    return write_rows<Row>([&](const Row& row) {
      return row.start >= plan_.recent_from || ++count <= plan_.budget.rows / 32;
    });
  }

  /// A setting holds until the next, so the first ones and the last ones matter most.
  template <class Row>
  void write_settings() {
    if (!write_first_and_recent<Row>()) return;
    add_entry(LostSettings{});
    file_.write(new_header(), entries_.take());
  }

  const EventSource& source_;
  const Catalog& catalog_;
  const ThinningPlan plan_;
  const LastingRows lasting_;
  ChunkWriter& file_;
  CatalogEncoder entries_;
};

}  // namespace

void write_thinned(const EventSource& source, const DetailBudget& budget, std::string_view why,
                   ChunkWriter& file) {
  ThinnedFile{source, budget, file}.write(why);
}

}  // namespace gpuwhy::recording
