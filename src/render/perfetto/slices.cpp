#include "render/perfetto/slices.hpp"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "model/call_kind.hpp"
#include "render/perfetto/launch_arrows.hpp"
#include "render/perfetto/outer_first.hpp"
#include "render/perfetto/slice_texts.hpp"
#include "render/perfetto/slice_tracks.hpp"

namespace gpuwhy::perfetto {
namespace {

enum class TrackKind { stream, gpu_untraced, calls, annotations, operators, host_untraced };

/// The third part is a GPU, and the last a stream or a thread.
using TrackKey = std::tuple<ProcessId, TrackKind, GpuId, std::uint32_t>;

std::string track_name(const Catalog& catalog, const TrackKey& key) {
  const auto& [process, kind, gpu, number] = key;
  switch (kind) {
    case TrackKind::stream:
      return fmt::format("{} stream {}", gpu_label(catalog, gpu), number);
    case TrackKind::gpu_untraced:
      return gpu_label(catalog, gpu) + " untraced";
    case TrackKind::calls:
      return fmt::format("Thread {} CUDA calls", number);
    case TrackKind::annotations:
      return fmt::format("Thread {} ranges", number);
    case TrackKind::operators:
      return fmt::format("Thread {} operators", number);
    case TrackKind::host_untraced:
      break;
  }
  return "Threads untraced";
}

/// Turns rows, which come in order of their start, into slices.
class SliceWriter {
 public:
  SliceWriter(TraceWriter& writer, const Catalog& catalog, const TimeRange& range,
              const std::vector<TrackId>& processes, std::uint64_t& last_arrow)
      : writer_{writer},
        catalog_{catalog},
        range_{range},
        processes_{processes},
        arrows_{last_arrow} {}

  template <class Row>
  void add(const Row& row) {
    if (range_.overlaps(row.start, row.end)) write(row);
  }

  std::uint64_t finish() {
    ends_.write_until(writer_, range_.in_trace(range_.to));
    return count_;
  }

 private:
  void write(const GpuOp& op) {
    constexpr std::string_view categories[] = {"kernel", "copy", "memset"};
    const bool is_kernel = op.kind == OpKind::kernel;
    const TextId signature = is_kernel ? texts_.signature(op.name) : 0;
    slice({op.process, TrackKind::stream, op.gpu, op.stream}, op,
          categories[static_cast<int>(op.kind)], texts_.title_of(op), [&](SliceDetails& details) {
            if (const auto arrow = arrows_.end(op)) details.end_arrow(*arrow);
            if (op.correlation != 0) details.number(correlation_, op.correlation);
            if (signature != 0) details.known_text(signature_, signature);
            if (op.bytes != 0) details.number(bytes_, op.bytes);
            if (op.pageable) details.number(pageable_, 1);
            if (op.in_graph) details.number(in_graph_, 1);
            if (is_kernel) add_shape(details, op.shape);
          });
  }

  void add_shape(SliceDetails& details, const LaunchShape& shape) const {
    const auto add_sizes = [&details](TextId name, const auto& sizes) {
      if (sizes[0] != 0) details.text(name, fmt::format("{},{},{}", sizes[0], sizes[1], sizes[2]));
    };
    add_sizes(grid_, shape.grid);
    add_sizes(block_, shape.block);
    if (shape.registers_per_thread != 0) details.number(registers_, shape.registers_per_thread);
    if (shape.shared_bytes != 0) details.number(shared_bytes_, shape.shared_bytes);
  }

  void write(const HostCall& call) {
    const auto arrow = submits_work(call.kind) ? arrows_.start(call) : std::nullopt;
    slice({call.process, TrackKind::calls, 0, call.thread}, call, "call", texts_.name(call.name),
          [&](SliceDetails& details) {
            if (arrow) details.start_arrow(*arrow);
            if (call.correlation != 0) details.number(correlation_, call.correlation);
          });
  }

  void write(const Range& range) {
    const bool is_operator = range.kind == RangeKind::framework_operator;
    slice({range.process, is_operator ? TrackKind::operators : TrackKind::annotations, 0,
           range.thread},
          range, is_operator ? "operator" : "range", texts_.name(range.name), [](SliceDetails&) {});
  }

  void write(const Untraced& hole) {
    slice({hole.process, hole.gpu ? TrackKind::gpu_untraced : TrackKind::host_untraced,
           hole.gpu.value_or(0), 0},
          hole, "untraced", texts_.own(TextKind::slice_name, hole.reason),
          [&](SliceDetails& details) {
            if (hole.launches) details.number(launches_, *hole.launches);
          });
  }

  template <class Row, class AddDetails>
  void slice(const TrackKey& key, const Row& row, std::string_view category, TextId name,
             const AddDetails& add_details) {
    const Nanos start = range_.in_trace(row.start);
    const Nanos end = range_.in_trace(row.end);
    ends_.write_until(writer_, start);
    const TrackId track = track_for(key).place(writer_, start, end);
    writer_.begin(track, start, texts_.own(TextKind::category, category), name,
                  [&](SliceDetails& details) {
                    add_details(details);
                    if (end - start != row.end - row.start)
                      details.number(whole_duration_, row.end - row.start);
                  });
    ends_.add(track, end);
    ++count_;
  }

  SliceTrack& track_for(const TrackKey& key) {
    if (const auto known = tracks_.find(key); known != tracks_.end()) return known->second;
    const TrackKind kind = std::get<TrackKind>(key);
    const bool nests =
        kind == TrackKind::calls || kind == TrackKind::annotations || kind == TrackKind::operators;
    return tracks_
        .try_emplace(key, processes_[std::get<0>(key)], track_name(catalog_, key),
                     nests ? SliceTrack::Nesting::nests : SliceTrack::Nesting::flat)
        .first->second;
  }

  TraceWriter& writer_;
  const Catalog& catalog_;
  const TimeRange& range_;
  const std::vector<TrackId>& processes_;
  LaunchArrows arrows_;
  std::map<TrackKey, SliceTrack> tracks_;
  PendingEnds ends_;
  std::uint64_t count_ = 0;

  SliceTexts texts_{writer_, catalog_};
  const TextId correlation_ = texts_.argument("correlation");
  const TextId signature_ = texts_.argument("kernel");
  const TextId grid_ = texts_.argument("grid");
  const TextId block_ = texts_.argument("block");
  const TextId registers_ = texts_.argument("registers_per_thread");
  const TextId shared_bytes_ = texts_.argument("shared_bytes");
  const TextId bytes_ = texts_.argument("bytes");
  const TextId pageable_ = texts_.argument("pageable");
  const TextId in_graph_ = texts_.argument("in_graph");
  const TextId launches_ = texts_.argument("launches");
  const TextId whole_duration_ = texts_.argument("whole_duration_ns");
};

}  // namespace

std::uint64_t write_slices(TraceWriter& writer, const EventSource& source,
                           std::vector<Untraced> untraced, const TimeRange& range,
                           const std::vector<TrackId>& processes, std::uint64_t& last_arrow) {
  SliceWriter slices{writer, source.catalog(), range, processes, last_arrow};
  std::stable_sort(untraced.begin(), untraced.end(),
                   [](const Untraced& a, const Untraced& b) { return a.start < b.start; });
  auto hole = untraced.begin();
  OuterFirst ranges{source.rows<Range>()};
  OuterFirst calls{source.rows<HostCall>()};
  OuterFirst ops{source.rows<GpuOp>()};
  for (;;) {
    const Nanos start = std::min({ranges.next_start(), calls.next_start(), ops.next_start()});
    for (; hole != untraced.end() && hole->start <= start; ++hole) slices.add(*hole);
    if (start >= range.to) return slices.finish();
    // At one time a call goes before an operation, since an arrow must start before it ends.
    if (start == ranges.next_start()) {
      slices.add(ranges.take());
    } else if (start == calls.next_start()) {
      slices.add(calls.take());
    } else {
      slices.add(ops.take());
    }
  }
}

}  // namespace gpuwhy::perfetto
