#include "run/process_trace.hpp"

#include <fmt/format.h>

#include "model/event_source.hpp"
#include "model/fields.hpp"
#include "run/demangle.hpp"
#include "run/memory/allocator_texts.hpp"
#include "run/wire_reading.hpp"
#include "tracer/rank.hpp"

namespace gpuwhy {
namespace {

using wire::require;

/// A job that keeps its GPU busy finds the queue full at most launches, between windows too. The
/// launch's own length shows that, and these rows would be most of the recording.
bool is_routine_wait(const HostCall& call) {
  return call.kind == CallKind::queue_full && call.end - call.start < 10 * millisecond;
}

template <class Row>
bool is_well_formed(const Row& row) {
  bool has_plain_flags = true;
  Row::columns(row, [&]<class Value>(unsigned, const Value& value) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(&value);
    if constexpr (std::is_same_v<Value, bool>) {
      has_plain_flags &= bytes[0] <= 1;
    } else if constexpr (IsOptional<Value>) {
      // Its flag follows its value.
      has_plain_flags &= bytes[sizeof(typename Value::value_type)] <= 1;
    }
  });
  if (!has_plain_flags || row.start > end_of(row)) return false;
  if constexpr (requires(Row known) { known.make_known(); }) {
    Row known = row;
    return known.make_known() && known == row;
  }
  return true;
}

/// The tracer numbers the names of these rows apart from those of kernels and calls.
template <class Row>
constexpr bool has_range_names = std::is_same_v<Row, Range> || std::is_same_v<Row, CollectiveCall>;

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
                           const wire::Hello& hello, std::function<void(Nanos)> on_running,
                           std::optional<Nanos> hang_after)
    : writer_{writer},
      origin_{origin},
      hello_{hello},
      info_{.pid = pid, .whole_until = since_origin(hello.attached)},
      id_{writer.add_process(info_)},
      stacks_{writer, pid},
      on_running_{std::move(on_running)},
      silences_{pid, hello.attached, hang_after} {}

void ProcessTrace::share(std::shared_ptr<wire::SharedMemory> shared) {
  shared_ = std::move(shared);
  shared_->rows.start_reading();
  if (shared_->sampling.interpreter.runtime == 0) return;
  python_.emplace(writer_, origin_, static_cast<pid_t>(info_.pid), id_, *shared_);
  if (wire::SamplingPage* page = python_->readable_page()) {
    tensors_.emplace(static_cast<pid_t>(info_.pid), *page);
  }
}

void ProcessTrace::read_shared_rows() {
  if (!shared_ || devices_.empty()) return;
  const std::string bytes = shared_->rows.take();
  for (std::string_view rest = bytes; const auto message = wire::take_message(rest);)
    receive_rows(message->type, message->payload);
}

void ProcessTrace::follow_pause(const Hole& piece) {
  if (!piece.is_pause()) return;
  if (!last_pause_ || last_pause_->end != piece.start) {
    last_pause_ = piece;
    return;
  }
  last_pause_->end = piece.end;
  last_pause_->launches += piece.launches;
}

void ProcessTrace::write_unsent(Nanos death) {
  UnsentLaunches unsent = read_unsent_launches(*shared_, {hello_.attached, death});
  for (LoggedStep& step : unsent.steps) {
    step = {step.start - origin_, step.end - origin_, step.launches, step.steps, id_};
  }
  writer_.append<LoggedStep>(unsent.steps);
  // Without a row for this pause, the window before it may lack records too.
  if (!last_pause_ || unsent.detached_at != last_pause_->start + origin_) return;
  Hole rest = *last_pause_;
  rest.start = rest.end;
  // The socket closes only once the process's memory is freed, which may take seconds.
  rest.end = std::clamp(death - origin_, rest.start, rest.start + wire::sending_period);
  rest.launches = unsent.launches - std::min(unsent.launches, rest.launches);
  writer_.append_row(rest);
  // Rows that found the ring full were to come through the socket.
  if (!shared_->rows.has_overflowed() && info_.whole_until >= silences_.last_heard() - origin_)
    info_.whole_until = rest.end;
}

void ProcessTrace::write_samples(const std::vector<pid_t>& traced) {
  silences_.set_traced(traced);
  if (python_) python_->write_samples(traced);
  write_tensors();
}

void ProcessTrace::write_tensors() {
  if (!tensors_) return;
  for (auto& [row, name] : tensors_->take()) {
    if (row.gpu >= gpus_.size()) continue;
    row.start -= origin_;
    row.name = writer_.intern(name);
    row.process = id_;
    row.gpu = gpu_of(row.gpu);
    writer_.append_row(row);
  }
}

Nanos ProcessTrace::since_origin(Nanos time) const {
  require(time >= 0 && time < origin_ + max_time, "an impossible time");
  return time - origin_;
}

/// Puts the recording's times and ids in place of the tracer's.
template <class Row>
std::vector<Row> ProcessTrace::read_rows(std::string_view payload) {
  std::vector<Row> rows = wire::records_in<Row>(payload);
  for (Row& row : rows) {
    require(is_well_formed(row), "an impossible record");
    row.start = since_origin(row.start);
    row.process = id_;
    if constexpr (HasEnd<Row>) row.end = since_origin(row.end);
    if constexpr (HasGpu<Row>) row.gpu = gpu_of(row.gpu);
    for_each_name(row, [&](NameId& name) {
      name = look_up(has_range_names<Row> ? range_names_ : names_, name);
    });
    if constexpr (requires { row.stack; }) row.stack = stacks_.stack_of(row.stack);
  }
  return rows;
}

void ProcessTrace::receive_rows(wire::Type type, std::string_view payload) {
  bool is_known = false;
  for_each_table([&]<class Row>() {
    if constexpr (HasProcess<Row>) {
      if (type != wire::rows_of<Row>) return;
      is_known = true;
      std::vector<Row> rows = read_rows<Row>(payload);
      if constexpr (std::is_same_v<Row, HostCall>) std::erase_if(rows, is_routine_wait);
      if constexpr (std::is_same_v<Row, Hole>) {
        for (const Hole& row : rows) follow_pause(row);
      }
      if constexpr (std::is_same_v<Row, MemoryEvent>) {
        for (const MemoryEvent& row : rows) {
          if (tensors_) tensors_->follow(row);
        }
      }
      writer_.append<Row>(rows);
    }
  });
  require(is_known, "an unknown message");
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
    case wire::Type::lost_settings:
      writer_.mark_settings_lost();
      return writer_.add_note({"lost-settings",
                               "The job set L2 policies or made views faster than they could be "
                               "recorded, so their list is incomplete."});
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
    case wire::Type::open_ranges:
      open_ranges_ = read_rows<Range>(payload);
      return;
    case wire::Type::binaries:
      return stacks_.receive_binaries(payload);
    case wire::Type::frames:
      return stacks_.receive_frames(payload);
    case wire::Type::allocators:
      return receive_allocators(payload);
    case wire::Type::progress:
      return receive_progress(payload);
    default:
      return receive_rows(type, payload);
  }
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

void ProcessTrace::receive_allocators(std::string_view payload) {
  const auto is_used = [](const std::optional<GpuId>& gpu) { return gpu.has_value(); };
  for (auto& [row, stack] : read_allocator_texts(wire::texts_in(payload))) {
    if (!row.is_gpu_known && std::ranges::count_if(gpus_, is_used) == 1) {
      row.gpu = GpuId(std::ranges::find_if(gpus_, is_used) - gpus_.begin());
      row.is_gpu_known = true;
    }
    row.is_gpu_known &= row.gpu < gpus_.size();
    row.gpu = row.is_gpu_known ? gpu_of(row.gpu) : 0;
    row.start = since_origin(wire::now());
    row.process = id_;
    if (python_) row.stack = python_->intern(stack);
    writer_.append_row(row);
  }
}

GpuId ProcessTrace::gpu_of(std::size_t device) {
  require(device < gpus_.size(), "work on an unknown GPU");
  if (!gpus_[device]) gpus_[device] = writer_.describe_gpu(description_of(devices_[device]));
  return *gpus_[device];
}

void ProcessTrace::receive_progress(std::string_view payload) {
  const auto progress = wire::record_in<wire::Progress>(payload);
  require(progress.state <= wire::State::other_profiler, "an unknown state");
  read_shared_rows();
  info_.whole_until = since_origin(progress.whole_until);
  progress_ = progress.state;
  counts_without_trace_ = progress.counts_without_trace != 0;
  if (on_running_ && progress.sent != 0) on_running_(progress.sent);
  if (progress.sent != 0) {
    since_origin(progress.sent);
    if (std::optional<Silence> row = silences_.add(progress)) {
      row->start -= origin_;
      row->process = id_;
      writer_.append_row(*row);
    }
  }
  if (finished()) info_.whole_until.reset();
  writer_.update_process(id_, info_);
}

void ProcessTrace::close(Nanos time, bool process_ended) {
  if (python_) python_->finish();
  if (tensors_) tensors_->stop();
  write_tensors();
  try {
    read_shared_rows();
    if (shared_ && process_ended && !finished()) write_unsent(time);
  } catch (const InputError&) {
    // The job has damaged its memory, so its last moments stay untraced.
  }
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
