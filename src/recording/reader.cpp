#include "recording/reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <atomic>
#include <gpuwhy/error.hpp>
#include <utility>

#include "recording/catalog_codec.hpp"
#include "recording/chunk_reader.hpp"
#include "recording/index.hpp"
#include "recording/merged_rows.hpp"
#include "recording/read_ahead.hpp"
#include "recording/row_decoder.hpp"

namespace gpuwhy::recording {
namespace {

class Recording final : public EventSource {
 public:
  Recording(FileDescriptor file, std::string name, ReadProgress progress, RowCheck check,
            std::uint64_t most_bytes = UINT64_MAX)
      : file_{std::move(file)},
        name_{std::move(name)},
        progress_{std::move(progress)},
        index_{build_index(file_.get(), progress_, check, most_bytes)} {}

  const Catalog& catalog() const override { return index_.catalog; }

  bool is_damaged() const { return index_.lost_name != 0; }

  std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const override {
    std::unique_ptr<AnyRowStream> rows;
    with_table(table, [&]<class Row>() { rows = stream<Row>(time); });
    return rows;
  }

 private:
  /// No real chunk lies there.
  static constexpr std::uint64_t extra_rows_offset = 0;

  /// The rows of the chunks that reach into `time`, and among holes those for damage.
  template <class Row>
  Rows<Row> stream(Interval time) const {
    std::vector<ChunkLocation> chunks = index_.chunks_within(Row::table, time);
    auto decode = quickest_decoder<Row>(chunks);
    std::span<const Row> extra;
    if constexpr (std::is_same_v<Row, Hole>) extra = index_.damage;
    if (!extra.empty()) {
      const ChunkLocation location{extra.front().start, extra_rows_offset};
      chunks.insert(std::lower_bound(chunks.begin(), chunks.end(), location), location);
    }
    const bool is_pass = std::is_same_v<Row, GpuOp> && time.end == all_time.end;
    const int pass = progress_ && is_pass ? ++passes_ : 0;
    return std::make_unique<MergedRows<Row>>(
        std::move(chunks),
        [this, extra, pass, decode](std::uint64_t offset, std::vector<Row>& rows) {
          if (pass > 0) progress_({pass, offset, index_.file_bytes});
          if (offset == extra_rows_offset) {
            rows.assign(extra.begin(), extra.end());
          } else if (!decode(offset, rows)) {
            throw InputError{fmt::format(
                "cannot read {}: the chunk at byte {} is malformed, or the file has changed.",
                name_, offset)};
          }
        });
  }

  template <class Row>
  auto new_decoder() const {
    return [this, reader = std::make_shared<ChunkReader>(file_.get())](std::uint64_t offset,
                                                                       std::vector<Row>& rows) {
      return decode_joined(*reader, offset, rows);
    };
  }

  /// Only operations and calls are many enough to be worth a thread.
  template <class Row>
  auto quickest_decoder(const std::vector<ChunkLocation>& chunks) const {
    if constexpr (std::is_same_v<Row, GpuOp> || std::is_same_v<Row, HostCall>) {
      auto ahead = std::make_shared<ReadAhead<Row>>(chunks, [this] { return new_decoder<Row>(); });
      return [ahead, decode = new_decoder<Row>()](std::uint64_t offset, std::vector<Row>& rows) {
        return ahead->take(offset, rows) || decode(offset, rows);
      };
    } else {
      return new_decoder<Row>();
    }
  }

  template <class Row>
  bool decode_joined(ChunkReader& reader, std::uint64_t offset, std::vector<Row>& rows) const {
    if (!decode(reader, offset, rows)) return false;
    const auto followers = index_.followers.find(offset);
    if (followers == index_.followers.end()) return true;
    std::vector<Row> more;
    for (const std::uint32_t distance : followers->second) {
      if (!decode(reader, offset + distance, more)) return false;
      rows.insert(rows.end(), more.begin(), more.end());
    }
    if (!std::ranges::is_sorted(rows, {}, &Row::start))
      std::ranges::stable_sort(rows, {}, &Row::start);
    return true;
  }

  template <class Row>
  bool decode(ChunkReader& reader, std::uint64_t offset, std::vector<Row>& rows) const try {
    const Catalog& lists = index_.catalog;
    const IdLimits limits{lists.gpus.size(), lists.processes.size(), lists.names.size(),
                          lists.stacks.size(), index_.lost_name};
    const auto header = reader.header_at(offset);
    if (!header || header->table != Row::table) return false;
    const auto payload = reader.plain_payload(offset, *header);
    return payload && decode_rows(*header, *payload, limits, rows);
  } catch (const protozero::exception&) {
    return false;
  } catch (const InputError& error) {
    throw InputError{fmt::format("cannot read {}: {}", name_, error.what())};
  }

  FileDescriptor file_;
  std::string name_;
  ReadProgress progress_;
  Index index_;
  mutable std::atomic<int> passes_ = 0;
};

}  // namespace

std::unique_ptr<EventSource> read_recording(FileDescriptor file, std::string name,
                                            ReadProgress progress, RowCheck check) {
  return std::make_unique<Recording>(std::move(file), std::move(name), std::move(progress), check);
}

std::unique_ptr<EventSource> read_recording_start(FileDescriptor file, std::uint64_t bytes,
                                                  ReadProgress progress) {
  auto start = std::make_unique<Recording>(std::move(file), "the recording", std::move(progress),
                                           RowCheck::at_opening, bytes);
  if (start->is_damaged()) throw InputError{"it was changed while it was written"};
  return start;
}

std::optional<RunInfo> read_run_info(const std::string& path) try {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  ChunkReader reader{file.get()};
  const auto header = reader.header_at(file_header_size);
  if (!header || header->table != catalog_table) return std::nullopt;
  const auto payload = reader.plain_payload(file_header_size, *header);
  CatalogDecoder decoder;
  if (!payload || !decoder.read(*payload)) return std::nullopt;
  return decoder.finish().run;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace gpuwhy::recording
