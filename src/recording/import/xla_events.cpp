#include "recording/import/xla_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/call_kind.hpp"
#include "recording/import/event_names.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// From "grid:4,1,1".
template <class Count>
void set_dimensions(std::array<Count, 3>& sizes, std::string_view key, std::string_view details) {
  details.remove_prefix(std::min(details.find(key), details.size()));
  details = details.substr(0, details.find(' '));
  for (Count& size : sizes) {
    const std::size_t separator = details.find_first_of(":,");
    if (separator == std::string_view::npos) return;
    details.remove_prefix(separator + 1);
    set_count(size, number_after("", details));
  }
}

void add_xla_details(GpuOp& op, std::string_view details) {
  if (op.kind == OpKind::kernel) {
    set_dimensions(op.shape.grid, "grid:", details);
    set_dimensions(op.shape.block, "block:", details);
    set_count(op.shape.registers_per_thread, number_after("regs:", details));
    std::uint32_t dynamic_bytes = 0;
    set_count(dynamic_bytes, number_after("dynamic_shared:", details));
    set_count(op.shape.shared_bytes, number_after("static_shared:", details));
    op.shape.shared_bytes += dynamic_bytes;
  } else {
    set_count(op.bytes, number_after(contains(details, "size:") ? "size:" : "num_bytes:", details));
    op.pageable = op.kind == OpKind::copy && contains(details, ":pageable");
  }
}

RangeKind xla_range_kind(std::string_view name) {
  for (const std::string_view part : {"::", "Pjit", "PjRt", "Xla", "XLA", "Thunk", "Executable"}) {
    if (contains(name, part)) return RangeKind::framework_operator;
  }
  return RangeKind::annotation;
}

}  // namespace

bool is_xla_event_limit(std::size_t count) {
  // That of JAX 0.10, and of 0.12. Events with the last one's time stay, and invalid ones go.
  constexpr std::array<std::size_t, 2> limits{1'000'000, 5'000'000};
  constexpr std::size_t slack = 1000;
  return std::ranges::any_of(limits, [count](std::size_t limit) {
    return count + slack > limit && count < limit + slack;
  });
}

void XlaEvents::add(const JsonEvent& event, JsonTrack track, Nanos end) {
  ++count_;
  // Python calls, which name a file without its folder: nothing tells the user's from JAX's.
  if (event.name.starts_with('$')) return;
  const JsonArguments& arguments = event.arguments;
  GpuOp op{.start = *event.start,
           .end = end,
           .correlation = arguments.correlation,
           .in_graph = arguments.in_graph};
  if (!set_transfer_named(event.name, op)) {
    op.kind = arguments.kind_of_details.value_or(OpKind::kernel);
  }
  op.name = builder_.name(event.name);
  add_xla_details(op, arguments.details);
  builder_.count_event();
  events_.push_back({op, track, arguments.kind_of_details.has_value()});
}

void XlaEvents::add_on_gpu(Waiting event, std::string_view gpu_name, std::string_view stream_name) {
  // The other tracks, such as "XLA Ops", show the same work again.
  if (stream_name.empty() ? !event.has_details : !stream_name.starts_with("Stream")) return;
  const std::optional<std::int64_t> device = number_after(xla_gpu_prefix, gpu_name);
  if (!device) return builder_.skip_op();
  GpuOp& op = event.op;
  op.stream = static_cast<std::uint32_t>(number_after("#", stream_name).value_or(event.track.tid));
  if (op.kind != OpKind::kernel) op.name = 0;
  gpus_.add(op, event.track.pid, device);
}

void XlaEvents::add_on_host(const Waiting& event) {
  const GpuOp& row = event.op;
  const ProcessId process = builder_.process(event.track.pid);
  const auto thread = static_cast<ThreadId>(event.track.tid);
  const std::string_view name = builder_.text_of(row.name);
  // A launch may bear its kernel's name. It then gets its kind from the operation.
  const CallKind kind = classify_call(name.substr(0, name.find(' ')));
  if (row.correlation != 0 || kind == CallKind::sync) {
    builder_.add(HostCall{row.start, row.end, row.name, row.correlation, thread, process, kind});
  } else {
    builder_.add(Range{row.start, row.end, row.name, thread, process, xla_range_kind(name)});
  }
}

void XlaEvents::finish(const JsonTracks& tracks, const JsonHeader& header) {
  if (header.lacks_gpu_events) builder_.catalog().complete = false;
  if (!header.messages.empty()) {
    builder_.catalog().notes.push_back(
        {"profiler-messages", fmt::format("The profiler says: {}", fmt::join(header.messages, " ")),
         header.lacks_gpu_events});
  }
  if (header.may_stop_at_event_limit && is_xla_event_limit(count_)) {
    builder_.catalog().complete = false;
    builder_.catalog().notes.push_back(
        {"event-limit",
         "JAX writes only the first 1 or 5 million events, Python calls included, and this trace "
         "has that many, so it lacks the job's end. Open the .xplane.pb beside it, which has no "
         "such limit.",
         true});
  }
  for (; !events_.empty(); events_.pop_front()) {
    const Waiting& event = events_.front();
    const std::string_view process_name = tracks.process_name(event.track.pid);
    if (contains(process_name, xla_gpu_prefix)) {
      add_on_gpu(event, process_name, tracks.thread_name(event.track));
    } else if (!contains(process_name, "/device:")) {
      add_on_host(event);
    }
  }
}

}  // namespace gpuwhy::recording
