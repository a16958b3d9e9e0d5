#include "recording/import/json_events.hpp"

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <gpuwhy/error.hpp>
#include <vector>

#include "recording/format.hpp"
#include "recording/import/decimal.hpp"
#include "recording/import/json_text.hpp"
#include "recording/import/limits.hpp"
#include "recording/import/trace_builder.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

constexpr int microsecond_digits = 3;

void set_argument(JsonArguments& arguments, std::string_view key, std::string_view value) {
  const auto set_details = [&](OpKind kind) {
    arguments.details = value;
    arguments.kind_of_details = kind;
  };
  if (key == "correlation" || key == "correlation_id") {
    arguments.correlation = static_cast<Correlation>(parse_decimal(value).value_or(0));
  } else if (key == "device" || key == "Device Id") {
    arguments.device = parse_decimal(value);
  } else if (key == "stream") {
    arguments.stream = parse_decimal(value);
  } else if (key == "bytes") {
    set_count(arguments.bytes, parse_decimal(value));
  } else if (key == "registers per thread") {
    set_count(arguments.shape.registers_per_thread, parse_decimal(value));
  } else if (key == "shared memory") {
    set_count(arguments.shape.shared_bytes, parse_decimal(value));
  } else if (key == "graph id" || key == "graph node id" || key == "cuda_graph_id") {
    arguments.in_graph |= parse_decimal(value).value_or(0) != 0;
  } else if (key == "Total Reserved") {
    arguments.reserved_bytes = parse_decimal(value);
  } else if (key == "name") {
    arguments.name = value;
  } else if (key == "Call stack") {
    arguments.call_stack = value;
  } else if (key == "kernel_details") {
    set_details(OpKind::kernel);
  } else if (key == "memcpy_details") {
    set_details(OpKind::copy);
  } else if (key == "Memset_details" || key == "memset_details") {
    set_details(OpKind::memset);
  }
}

/// "7", 7 and 7.0 are one process or thread.
std::string plain_id(std::string_view value) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  if (std::all_of(value.begin(), value.end(), is_digit)) return std::string{value};
  const std::optional<std::int64_t> number = parse_decimal(value);
  return number ? std::to_string(*number) : std::string{value};
}

void set_field(JsonEvent& event, std::string_view key, std::string_view value) {
  if (key == "ph") {
    event.phase = value.size() == 1 ? value.front() : '?';
  } else if (key == "cat") {
    event.category = lower_case(value);
  } else if (key == "name") {
    event.name = value;
  } else if (key == "pid") {
    event.pid = plain_id(value);
  } else if (key == "tid") {
    event.tid = plain_id(value);
  } else if (key == "ts") {
    event.start = parse_decimal(value, microsecond_digits);
  } else if (key == "dur") {
    event.duration = parse_decimal(value, microsecond_digits);
  }
}

/// One item of deviceProperties.
struct JsonDevice {
  void set(std::string_view key, std::string_view value) {
    const std::optional<std::int64_t> number = parse_decimal(value);
    if (key == "id") id = number;
    if (key == "name") gpu.model = valid_utf8(value);
    if (key == "totalGlobalMem") set_count(gpu.memory_total_bytes, number);
    if (key == "numSms") set_count(gpu.sm_count, number);
    if (key == "computeMajor") major = number;
    if (key == "computeMinor") minor = number;
    gpu.compute_capability = compute_capability(major, minor);
  }

  GpuDescription gpu;
  std::optional<std::int64_t> id;
  std::optional<std::int64_t> major;
  std::optional<std::int64_t> minor;
};

/// RapidJSON's SAX handler. JsonText leaves it no scalars but strings and null.
class TraceHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceHandler> {
 public:
  explicit TraceHandler(const std::function<void(const JsonEvent&)>& take) : take_{take} {}

  bool StartObject() { return enter(object_here()); }
  bool StartArray() { return enter(array_here()); }
  bool EndObject(rapidjson::SizeType) { return leave(); }
  bool EndArray(rapidjson::SizeType) { return leave(); }

  bool Key(const char* text, rapidjson::SizeType size, bool) {
    if (places_.back() != Place::ignored) key_.assign(text, size);
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool) {
    set({text, size});
    return true;
  }

  bool is_trace() const { return has_events_ && (has_phase_ || !has_items_ || !is_bare_); }

  /// Chrome's format allows a bare array to stay open.
  bool may_end_here() const { return is_bare_ && places_.back() == Place::events; }

  JsonHeader header;

 private:
  enum class Place : std::uint8_t {
    outside,
    root,
    events,
    event,
    arguments,
    grid,
    block,
    devices,
    device,
    distributed,
    ignored,
  };

  Place object_here() const {
    const Place place = places_.back();
    if (place == Place::events) return Place::event;
    if (place == Place::event && key_ == "args") return Place::arguments;
    if (place == Place::outside) return Place::root;
    if (place == Place::devices) return Place::device;
    if (place == Place::root && key_ == "distributedInfo") return Place::distributed;
    return Place::ignored;
  }

  Place array_here() const {
    const Place place = places_.back();
    if (place == Place::arguments && key_ == "grid") return Place::grid;
    if (place == Place::arguments && key_ == "block") return Place::block;
    if (place == Place::outside) return Place::events;
    if (place == Place::root && key_ == "traceEvents") return Place::events;
    if (place == Place::root && key_ == "deviceProperties") return Place::devices;
    return Place::ignored;
  }

  bool enter(Place place) {
    if (places_.size() > max_json_depth) {
      throw InputError{fmt::format("its JSON nests deeper than the limit of {}.", max_json_depth)};
    }
    has_items_ |= places_.back() == Place::events;
    if (place == Place::events) {
      has_events_ = true;
      is_bare_ = places_.back() == Place::outside;
    }
    if (place == Place::event) event_ = {};
    if (place == Place::device) device_ = {};
    dimension_ = 0;
    places_.push_back(place);
    return true;
  }

  bool leave() {
    if (places_.back() == Place::event && event_.phase != '\0') {
      has_phase_ = true;
      take_(event_);
    } else if (places_.back() == Place::device && header.devices.size() < max_gpus) {
      header.devices[device_.id.value_or(header.devices.size())] = device_.gpu;
    }
    places_.pop_back();
    return true;
  }

  void set(std::string_view value) {
    const std::string_view key = key_;
    LaunchShape& shape = event_.arguments.shape;
    switch (places_.back()) {
      case Place::event:
        return set_field(event_, key, value);
      case Place::arguments:
        return set_argument(event_.arguments, key, value);
      case Place::grid:
        if (dimension_ < 3) set_count(shape.grid[dimension_++], parse_decimal(value));
        return;
      case Place::block:
        if (dimension_ < 3) set_count(shape.block[dimension_++], parse_decimal(value));
        return;
      case Place::device:
        return device_.set(key, value);
      case Place::distributed:
        if (key == "rank") header.rank = parse_decimal(value);
        if (key == "world_size") header.world_size = parse_decimal(value);
        return;
      case Place::root:
        if (key == "host_name") header.hostname = valid_utf8(value);
        if (key == "baseTimeNanoseconds") header.base_time = parse_decimal(value);
        return;
      default:
        has_items_ |= places_.back() == Place::events;
    }
  }

  const std::function<void(const JsonEvent&)>& take_;
  std::vector<Place> places_{Place::outside};
  std::string key_;
  JsonEvent event_;
  JsonDevice device_;
  std::size_t dimension_ = 0;
  bool has_events_ = false;
  bool has_items_ = false;
  bool has_phase_ = false;
  bool is_bare_ = false;
};

}  // namespace

JsonHeader read_json_events(Input& input, const std::function<void(const JsonEvent&)>& take) {
  JsonText text{input};
  TraceHandler handler{take};
  const rapidjson::ParseResult result =
      rapidjson::Reader{}.Parse<rapidjson::kParseTrailingCommasFlag>(text, handler);
  if (result.Code() == rapidjson::kParseErrorDocumentRootNotSingular) {
    throw InputError{fmt::format("more text follows its JSON at {}. A file must hold one trace.",
                                 text.position())};
  }
  if (result.IsError() && !text.at_end()) {
    throw InputError{fmt::format("its JSON is malformed at {}. {}", text.position(),
                                 rapidjson::GetParseError_En(result.Code()))};
  }
  if (!handler.is_trace()) {
    throw InputError{result.IsError() ? "its JSON ends before any trace event."
                                      : "it is JSON, but has no traceEvents, so it is no trace."};
  }
  const bool ends_in_zeros = !text.is_used_up();
  handler.header.is_cut =
      result.IsError() && (!handler.may_end_here() || input.is_cut() || ends_in_zeros);
  return std::move(handler.header);
}

}  // namespace gpuwhy::recording
