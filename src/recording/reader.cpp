#include "recording/reader.hpp"

#include <fmt/format.h>

#include <atomic>
#include <gpuwhy/error.hpp>
#include <utility>

#include "recording/chunk_reader.hpp"
#include "recording/index.hpp"
#include "recording/merged_rows.hpp"
#include "recording/read_ahead.hpp"
#include "recording/row_decoder.hpp"

namespace gpuwhy::recording {
namespace {

class Recording final : public EventSource {
 public:
  Recording(FileDescriptor file, std::string name, ReadProgress progress)
      : file_{std::move(file)},
        name_{std::move(name)},
        progress_{std::move(progress)},
        index_{build_index(file_.get(), progress_)} {}

  const Catalog& catalog() const override { return index_.catalog; }
  Rows<GpuOp> ops() const override { return stream<GpuOp>(); }
  Rows<HostCall> calls() const override { return stream<HostCall>(); }
  Rows<Range> ranges() const override { return stream<Range>(); }
  Rows<StackSample> stack_samples() const override { return stream<StackSample>(); }
  Rows<MemoryEvent> memory_events() const override { return stream<MemoryEvent>(); }
  Rows<Hole> holes() const override { return stream<Hole>(index_.damage); }
  Rows<GpuReading> gpu_readings() const override { return stream<GpuReading>(); }
  Rows<HostReading> host_readings() const override { return stream<HostReading>(); }
  Rows<L2Call> l2_calls() const override { return stream<L2Call>(); }
  Rows<ViewCall> view_calls() const override { return stream<ViewCall>(); }

 private:
  /// No real chunk lies there.
  static constexpr std::uint64_t extra_rows_offset = 0;

  template <class Row>
  const std::vector<ChunkLocation>& chunks_of() const {
    return index_.chunks[static_cast<std::size_t>(Columns<Row>::table)];
  }

  /// A table's rows, merged with the sorted rows `extra`.
  template <class Row>
  Rows<Row> stream(std::span<const Row> extra = {}) const {
    auto chunks = chunks_of<Row>();
    if (!extra.empty()) {
      const ChunkLocation location{extra.front().start, extra_rows_offset};
      chunks.insert(std::lower_bound(chunks.begin(), chunks.end(), location), location);
    }
    const int pass = progress_ && std::is_same_v<Row, GpuOp> ? ++passes_ : 0;
    return std::make_unique<MergedRows<Row>>(
        std::move(chunks), [this, extra, pass, decode = quickest_decoder<Row>()](
                               std::uint64_t offset, std::vector<Row>& rows) {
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
    return
        [this, reader = std::make_shared<ChunkReader>(file_.get())](
            std::uint64_t offset, std::vector<Row>& rows) { return decode(*reader, offset, rows); };
  }

  /// Only operations and calls are many enough to be worth a thread.
  template <class Row>
  auto quickest_decoder() const {
    if constexpr (std::is_same_v<Row, GpuOp> || std::is_same_v<Row, HostCall>) {
      auto ahead =
          std::make_shared<ReadAhead<Row>>(chunks_of<Row>(), [this] { return new_decoder<Row>(); });
      return [ahead, decode = new_decoder<Row>()](std::uint64_t offset, std::vector<Row>& rows) {
        return ahead->take(offset, rows) || decode(offset, rows);
      };
    } else {
      return new_decoder<Row>();
    }
  }

  template <class Row>
  bool decode(ChunkReader& reader, std::uint64_t offset, std::vector<Row>& rows) const try {
    const Catalog& lists = index_.catalog;
    const IdLimits limits{lists.gpus.size(), lists.processes.size(), lists.names.size(),
                          lists.stacks.size(), index_.lost_name};
    const auto header = reader.header_at(offset);
    if (!header || header->table != Columns<Row>::table) return false;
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
                                            ReadProgress progress) {
  return std::make_unique<Recording>(std::move(file), std::move(name), std::move(progress));
}

}  // namespace gpuwhy::recording
