#include "run/process_trace.hpp"

#include <fmt/format.h>

#include "model/event_source.hpp"
#include "run/demangle.hpp"
#include "run/wire_reading.hpp"
#include "tracer/rank.hpp"

namespace gpuwhy {
namespace {

using wire::require;

/// A job that keeps its GPU busy finds the queue full at most launches, between windows too. The
/// launch's own length shows that, and these rows would be most of the recording.
bool is_routine_wait(const wire::Call& call) {
  return call.kind == CallKind::queue_full && call.end - call.start < 10 * millisecond;
}

NameId look_up(const std::vector<NameId>& names, NameId sent) {
  require(sent < names.size(), "an unknown name");
  return names[sent];
}

GpuDescription description_of(const wire::Device& device) {
  GpuDescription gpu{.uuid = "GPU", .visible_to_job = true};
  for (std::size_t i = 0; i < device.uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) gpu.uuid += '-';
    gpu.uuid += fmt::format("{:02x}", device.uuid[i]);
  }
  gpu.model.assign(device.model.data(), ::strnlen(device.model.data(), device.model.size()));
  if (device.sm_count > 0) gpu.sm_count = device.sm_count;
  if (device.compute_capability > 0) gpu.compute_capability = device.compute_capability;
  if (device.max_window_bytes >= 0) gpu.max_window_bytes = device.max_window_bytes;
  if (device.max_set_aside_bytes >= 0) gpu.max_set_aside_bytes = device.max_set_aside_bytes;
  if (device.under_mps >= 0) gpu.under_mps = device.under_mps != 0;
  return gpu;
}

}  // namespace

ProcessTrace::ProcessTrace(RecordingWriter& writer, Nanos origin, std::int64_t pid,
                           const wire::Hello& hello)
    : writer_{writer},
      origin_{origin},
      hello_{hello},
      info_{.pid = pid, .whole_until = since_origin(hello.attached)},
      id_{writer.add_process(info_)},
      stacks_{writer, pid} {}

Nanos ProcessTrace::since_origin(Nanos time) const {
  require(time >= 0 && time < origin_ + EventSource::max_time, "an impossible time");
  return time - origin_;
}

template <class Row>
void ProcessTrace::receive_settings(std::string_view payload) {
  std::vector<Row> rows = wire::records_in<Row>(payload);
  for (Row& row : rows) {
    row.start = since_origin(row.start);
    row.process = id_;
    row.gpu = gpu_of(row.gpu);
  }
  writer_.append<Row>(rows);
}

void ProcessTrace::receive(wire::Type type, std::string_view payload) {
  switch (type) {
    case wire::Type::process:
      return receive_process(payload);
    case wire::Type::cupti:
      for (const std::string& text : wire::texts_in(payload)) info_.cupti = text;
      return writer_.update_process(id_, info_);
    case wire::Type::note:
      return receive_note(payload);
    case wire::Type::devices:
      devices_ = wire::records_in<wire::Device>(payload);
      return gpus_.assign(devices_.size(), std::nullopt);
    case wire::Type::names:
      for (const std::string& name : wire::texts_in(payload)) {
        names_.push_back(writer_.intern(demangled(name)));
      }
      return;
    case wire::Type::range_names:
      for (const std::string& name : wire::texts_in(payload)) {
        range_names_.push_back(writer_.intern(name));
      }
      return;
    case wire::Type::ops:
      return receive_ops(payload);
    case wire::Type::calls:
      return receive_calls(payload);
    case wire::Type::memory:
      return receive_memory(payload);
    case wire::Type::ranges:
      return writer_.append<Range>(read_ranges(payload, false));
    case wire::Type::open_ranges:
      open_ranges_ = read_ranges(payload, true);
      return;
    case wire::Type::frame_names:
      return stacks_.receive_names(payload);
    case wire::Type::frames:
      return stacks_.receive_frames(payload);
    case wire::Type::samples:
      return receive_samples(payload);
    case wire::Type::l2_calls:
      return receive_settings<L2Call>(payload);
    case wire::Type::view_calls:
      return receive_settings<ViewCall>(payload);
    case wire::Type::holes:
      return receive_holes(payload);
    case wire::Type::progress:
      return receive_progress(payload);
    case wire::Type::hello:
      break;
  }
  throw InputError{"an unknown message"};
}

void ProcessTrace::receive_process(std::string_view payload) {
  const std::vector<std::string> texts = wire::texts_in(payload);
  require(texts.size() == 2, "a malformed description");
  info_.name = texts[0];
  info_.rank = parse_rank(texts[1]);
  writer_.update_process(id_, info_);
}

void ProcessTrace::receive_note(std::string_view payload) {
  const std::vector<std::string> texts = wire::texts_in(payload);
  require(texts.size() == 2, "a malformed note");
  writer_.add_note({texts[0], texts[1]});
}

GpuId ProcessTrace::gpu_of(std::size_t device) {
  require(device < gpus_.size(), "work on an unknown GPU");
  if (!gpus_[device]) gpus_[device] = writer_.describe_gpu(description_of(devices_[device]));
  return *gpus_[device];
}

void ProcessTrace::receive_ops(std::string_view payload) {
  const auto sent = wire::records_in<wire::Op>(payload);
  std::vector<GpuOp> ops;
  ops.reserve(sent.size());
  for (const wire::Op& op : sent) {
    require(op.start <= op.end && op.kind <= OpKind::memset &&
                op.direction <= CopyDirection::host_to_host,
            "an impossible operation");
    ops.push_back({since_origin(op.start), since_origin(op.end), op.bytes, look_up(names_, op.name),
                   op.correlation, op.stream, op.shape, id_, gpu_of(op.device), op.kind,
                   op.direction, (op.flags & wire::Op::pageable) != 0,
                   (op.flags & wire::Op::in_graph) != 0});
  }
  writer_.append<GpuOp>(ops);
}

void ProcessTrace::receive_calls(std::string_view payload) {
  const auto sent = wire::records_in<wire::Call>(payload);
  std::vector<HostCall> calls;
  calls.reserve(sent.size());
  for (const wire::Call& call : sent) {
    require(call.start <= call.end && call.kind <= CallKind::queue_full, "an impossible call");
    const HostCall row{since_origin(call.start),
                       since_origin(call.end),
                       look_up(names_, call.name),
                       call.correlation,
                       call.thread,
                       id_,
                       call.kind};
    if (!is_routine_wait(call)) calls.push_back(row);
  }
  writer_.append<HostCall>(calls);
}

void ProcessTrace::receive_memory(std::string_view payload) {
  for (const wire::Memory& event : wire::records_in<wire::Memory>(payload)) {
    require(event.kind <= MemoryKind::managed, "an unknown kind of memory");
    writer_.append_row(MemoryEvent{since_origin(event.time), event.bytes, id_, gpu_of(event.device),
                                   event.kind, event.released != 0});
  }
}

std::vector<Range> ProcessTrace::read_ranges(std::string_view payload, bool open) const {
  std::vector<Range> ranges;
  for (const wire::Range& range : wire::records_in<wire::Range>(payload)) {
    const Nanos end = open ? range.start : range.end;
    require(range.start <= end, "an impossible range");
    ranges.push_back({since_origin(range.start), since_origin(end),
                      look_up(range_names_, range.name), range.thread, id_, RangeKind::annotation});
  }
  return ranges;
}

void ProcessTrace::receive_samples(std::string_view payload) {
  std::vector<StackSample> samples;
  for (const wire::Sample& sample : wire::records_in<wire::Sample>(payload)) {
    require(sample.start <= sample.end, "an impossible sample");
    samples.push_back({since_origin(sample.start), since_origin(sample.end),
                       stacks_.stack_of(sample.stack), sample.correlation, sample.thread, id_,
                       sample.main_thread != 0});
  }
  writer_.append<StackSample>(samples);
}

void ProcessTrace::receive_holes(std::string_view payload) {
  for (const wire::Hole& hole : wire::records_in<wire::Hole>(payload)) {
    require(hole.start <= hole.end && hole.reason <= HoleReason::other_profiler,
            "an impossible hole");
    writer_.append_row(Hole{since_origin(hole.start), since_origin(hole.end), hole.lost_records,
                            id_, hole.reason, hole.correlation, hole.launches});
  }
}

void ProcessTrace::receive_progress(std::string_view payload) {
  const auto progress = wire::record_in<wire::Progress>(payload);
  require(progress.state <= wire::State::other_profiler, "an unknown state");
  info_.whole_until = since_origin(progress.whole_until);
  progress_ = progress.state;
  if (finished()) info_.whole_until.reset();
  writer_.update_process(id_, info_);
}

void ProcessTrace::close(Nanos time, bool process_ended) {
  const Nanos end = since_origin(time);
  for (Range& range : open_ranges_) range.end = std::max(range.start, end);
  writer_.append<Range>(open_ranges_);
  if (progress_ == wire::State::unable || progress_ == wire::State::other_profiler) {
    const Nanos start = std::exchange(info_.whole_until, std::nullopt).value_or(end);
    const HoleReason reason =
        progress_ == wire::State::unable ? HoleReason::switched_off : HoleReason::other_profiler;
    writer_.append_row(Hole{start, std::max(start, end), 0, id_, reason});
  }
  if (process_ended || finished()) info_.ended = end;
  writer_.update_process(id_, info_);
}

}  // namespace gpuwhy
