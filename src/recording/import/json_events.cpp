#include "recording/import/json_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/error.hpp>

#include "model/matrix_operators.hpp"
#include "recording/format.hpp"
#include "recording/import/decimal.hpp"
#include "recording/import/event_names.hpp"
#include "recording/import/json_text.hpp"
#include "recording/import/trace_builder.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

// A comparison with these literals needs no call to strlen or memcmp.
using namespace std::string_view_literals;

constexpr int microsecond_digits = 3;

std::optional<std::int64_t> read_number(JsonText& text, int scale = 0) {
  const std::optional<std::string_view> value = text.value();
  return value ? parse_decimal(*value, scale) : std::nullopt;
}

std::string_view read_text(JsonText& text) { return text.value().value_or(""sv); }

/// Any other value than an object is passed over.
template <class Take>
void read_object(JsonText& text, const Take& take) {
  if (text.peek() == '{') return text.members(take);
  text.value();
}

template <class Take>
void read_array(JsonText& text, const Take& take) {
  if (text.peek() == '[') return text.items(take);
  text.value();
}

template <class Count>
void read_dimensions(JsonText& text, std::array<Count, 3>& dimensions) {
  std::size_t next = 0;
  read_array(text, [&] {
    const std::optional<std::int64_t> count = read_number(text);
    if (next < dimensions.size()) set_count(dimensions[next++], count);
  });
}

void read_argument(JsonText& text, std::string_view key, JsonArguments& arguments) {
  if (key == "correlation"sv || key == "correlation_id"sv) {
    arguments.correlation = static_cast<Correlation>(read_number(text).value_or(0));
  } else if (key == "device"sv || key == "Device Id"sv) {
    arguments.device = read_number(text);
  } else if (key == "stream"sv) {
    arguments.stream = read_number(text);
  } else if (key == "bytes"sv) {
    set_count(arguments.bytes, read_number(text));
  } else if (key == "grid"sv) {
    read_dimensions(text, arguments.shape.grid);
  } else if (key == "block"sv) {
    read_dimensions(text, arguments.shape.block);
  } else if (key == "registers per thread"sv) {
    set_count(arguments.shape.registers_per_thread, read_number(text));
  } else if (key == "shared memory"sv) {
    set_count(arguments.shape.shared_bytes, read_number(text));
  } else if (key == "graph id"sv || key == "graph node id"sv || key == "cuda_graph_id"sv) {
    arguments.in_graph |= read_number(text).value_or(0) != 0;
  } else if (key == "Total Reserved"sv) {
    arguments.reserved_bytes = read_number(text);
  } else if (key == "wait_on_stream"sv) {
    arguments.record_stream = read_number(text);
  } else if (key == "wait_on_cuda_event_record_corr_id"sv) {
    arguments.record_call = read_number(text);
  } else if (key == "provider"sv) {
    const std::string_view provider = read_text(text);
    arguments.has_gpu_provider = provider.starts_with("CUDA") || provider.starts_with("ROCM") ||
                                 provider.starts_with("Tensorrt");
  } else if (key == "name"sv || key == "labels"sv) {
    arguments.name = read_text(text);
  } else if (key == "Sequence number"sv) {
    arguments.sequence = read_number(text);
  } else if (key == "Fwd thread id"sv) {
    arguments.is_backward = read_number(text) > 0;
  } else if (key == "Call stack"sv) {
    arguments.call_stack = read_text(text);
  } else if (const std::optional<OpKind> kind = kind_of_xla_details(key)) {
    if (const std::optional<std::string_view> details = text.value()) {
      arguments.details = *details;
      arguments.kind_of_details = kind;
    }
  } else if (!arguments.collective.read(text, key)) {
    text.value();
  }
}

/// "7", 7 and 7.0 are one process or thread.
void read_id(JsonText& text, std::string& id) {
  id = read_text(text);
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  if (std::all_of(id.begin(), id.end(), is_digit)) return;
  if (const std::optional<std::int64_t> number = parse_decimal(id)) id = std::to_string(*number);
}

/// Arrows between events are nearly half of a trace's events, and say nothing new.
bool is_arrow(const JsonEvent& event) { return event.phase == 's' || event.phase == 'f'; }

void read_field(JsonText& text, std::string_view key, JsonEvent& event) {
  if (is_arrow(event)) {
    text.value();
  } else if (key == "ph"sv) {
    if (const auto phase = text.value()) event.phase = phase->size() == 1 ? phase->front() : '?';
  } else if (key == "cat"sv) {
    event.category = lower_case(read_text(text));
  } else if (key == "name"sv) {
    event.name = read_text(text);
  } else if (key == "pid"sv || key == "tid"sv) {
    read_id(text, key.front() == 'p' ? event.pid : event.tid);
  } else if (key == "ts"sv) {
    event.start = read_number(text, microsecond_digits);
  } else if (key == "dur"sv) {
    event.duration = read_number(text, microsecond_digits);
  } else {
    const bool has_arguments = key == "args"sv && text.peek() == '{';
    if (!has_arguments) return void(text.value());
    // In a file whose keys were sorted, the name comes later.
    const bool needs_inputs = event.name.empty() || is_matrix_operator(event.name);
    text.members([&](std::string_view name) {
      if (needs_inputs && OperatorInputs::is_key(name))
        return event.arguments.inputs.read(text, name);
      read_argument(text, name, event.arguments);
    });
  }
}

/// One item of deviceProperties.
void read_device(JsonText& text, std::map<std::int64_t, GpuDescription>& devices) {
  if (text.peek() != '{') return void(text.value());
  GpuDescription gpu;
  std::optional<std::int64_t> id;
  std::optional<std::int64_t> major;
  std::optional<std::int64_t> minor;
  text.members([&](std::string_view name) {
    const std::string key{name};
    const std::string_view value = read_text(text);
    if (key == "id") id = parse_decimal(value);
    if (key == "name") gpu.model = valid_utf8(value);
    if (key == "totalGlobalMem") set_count(gpu.memory_total_bytes, parse_decimal(value));
    if (key == "numSms") set_count(gpu.sm_count, parse_decimal(value));
    if (key == "computeMajor") major = parse_decimal(value);
    if (key == "computeMinor") minor = parse_decimal(value);
  });
  gpu.compute_capability = compute_capability(major, minor);
  if (devices.size() < max_gpus) devices[id.value_or(devices.size())] = gpu;
}

class TraceReader {
 public:
  TraceReader(Input& input, const std::function<void(const JsonEvent&)>& take)
      : input_{input}, text_{input}, take_{take}, is_bare_{text_.peek() == '['} {}

  JsonHeader read() {
    const bool is_whole = read_root();
    if (is_whole && text_.peek() != '\0') {
      throw InputError{fmt::format("more text follows its JSON at {}. A file must hold one trace.",
                                   text_.position())};
    }
    if (!has_events_ || (is_bare_ && has_items_ && !has_phase_)) {
      throw InputError{is_whole ? "it is JSON, but has no traceEvents, so it is no trace."
                                : "its JSON ends before any trace event."};
    }
    // Chrome's format allows a bare array to stay open.
    const bool may_end_here = is_bare_ && text_.depth() == 1;
    header_.is_cut = !is_whole && (!may_end_here || input_.is_cut() || !text_.is_used_up());
    return std::move(header_);
  }

 private:
  bool read_root() try {
    if (is_bare_) {
      read_events();
    } else {
      read_object(text_, [this](std::string_view key) { read_member(std::string{key}); });
    }
    return true;
  } catch (const JsonIsCut&) {
    return false;
  }

  void read_member(const std::string& key) {
    if (key == "traceEvents" && text_.peek() == '[') {
      read_events();
    } else if (key == "deviceProperties") {
      read_array(text_, [this] { read_device(text_, header_.devices); });
    } else if (key == "distributedInfo") {
      read_object(text_, [this](std::string_view name) {
        if (name == "rank") return void(header_.rank = read_number(text_));
        if (name == "world_size") return void(header_.world_size = read_number(text_));
        text_.value();
      });
    } else if (const std::optional<std::string_view> value = text_.value()) {
      if (key == "host_name") header_.hostname = valid_utf8(*value);
      if (key == "baseTimeNanoseconds") header_.base_time = parse_decimal(*value);
    }
  }

  void read_events() {
    has_events_ = true;
    JsonEvent event;
    text_.items([&] {
      has_items_ |= text_.peek() != '\0';
      event = {};
      read_object(text_, [&](std::string_view key) { read_field(text_, key, event); });
      has_phase_ |= event.phase != '\0';
      if (event.phase != '\0' && !is_arrow(event)) take_(event);
    });
  }

  Input& input_;
  JsonText text_;
  const std::function<void(const JsonEvent&)>& take_;
  JsonHeader header_;
  bool is_bare_;
  bool has_events_ = false;
  bool has_items_ = false;
  bool has_phase_ = false;
};

}  // namespace

JsonHeader read_json_events(Input& input, const std::function<void(const JsonEvent&)>& take) {
  return TraceReader{input, take}.read();
}

}  // namespace gpuwhy::recording
