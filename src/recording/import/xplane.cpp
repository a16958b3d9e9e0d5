#include "recording/import/xplane.hpp"

#include <protozero/pbf_reader.hpp>

namespace gpuwhy::recording {
namespace {

constexpr std::uint32_t with_varint(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t with_length(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

constexpr std::uint32_t xplane_name = with_length(2);
constexpr std::uint32_t xplane_lines = with_length(3);
constexpr std::uint32_t xplane_event_metadata = with_length(4);
constexpr std::uint32_t xplane_stat_metadata = with_length(5);
constexpr std::uint32_t xplane_stats = with_length(6);
constexpr std::uint32_t map_key = with_varint(1);
constexpr std::uint32_t map_value = with_length(2);
constexpr std::uint32_t metadata_name = with_length(2);
constexpr std::uint32_t event_metadata_display_name = with_length(4);
constexpr std::uint32_t event_metadata_stats = with_length(5);
constexpr std::uint32_t xline_id = with_varint(1);
constexpr std::uint32_t xline_name = with_length(2);
constexpr std::uint32_t xline_timestamp_ns = with_varint(3);
constexpr std::uint32_t xline_events = with_length(4);
constexpr std::uint32_t xline_display_id = with_varint(10);
constexpr std::uint32_t xline_display_name = with_length(11);
constexpr std::uint32_t xevent_metadata_id = with_varint(1);
constexpr std::uint32_t xevent_offset_ps = with_varint(2);
constexpr std::uint32_t xevent_duration_ps = with_varint(3);
constexpr std::uint32_t xevent_stats = with_length(4);
constexpr std::uint32_t xevent_num_occurrences = with_varint(5);
constexpr std::uint32_t xstat_metadata_id = with_varint(1);
constexpr std::uint32_t xstat_uint64_value = with_varint(3);
constexpr std::uint32_t xstat_int64_value = with_varint(4);
constexpr std::uint32_t xstat_str_value = with_length(5);
constexpr std::uint32_t xstat_ref_value = with_varint(7);

/// These are gone through again for each event. Real types have about a dozen.
constexpr std::size_t max_stats_of_type = 64;

/// One field of a message. It has the value that its wire type calls for.
struct ProtoField {
  std::uint32_t tag = 0;
  std::int64_t number = 0;
  std::string_view bytes;
};

ProtoField read_proto_field(protozero::pbf_reader& message) {
  ProtoField field{message.tag_and_type()};
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    field.number = message.get_int64();
  } else if (message.wire_type() == protozero::pbf_wire_type::length_delimited) {
    const protozero::data_view bytes = message.get_view();
    field.bytes = {bytes.data(), bytes.size()};
  } else {
    message.skip();
  }
  return field;
}

template <class Take>
void for_each_proto_field(std::string_view bytes, const Take& take) {
  protozero::pbf_reader message{bytes.data(), bytes.size()};
  while (message.next()) take(read_proto_field(message));
}

/// Protobuf leaves out a field that is 0 or empty, and the last of several counts.
ProtoField proto_field(std::string_view bytes, std::uint32_t tag) {
  ProtoField found;
  for_each_proto_field(bytes, [&](const ProtoField& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

/// Rounded as the times of a JSON trace are.
Nanos from_picoseconds(std::int64_t time) { return time / 1000 + time % 1000 / 500; }

XLine read_xline(std::string_view bytes) {
  XLine line{.bytes = bytes};
  XLine shown;
  for_each_proto_field(bytes, [&](const ProtoField& field) {
    if (field.tag == xline_id) line.id = field.number;
    if (field.tag == xline_name) line.name = field.bytes;
    if (field.tag == xline_timestamp_ns) line.start = field.number;
    if (field.tag == xline_display_id) shown.id = field.number;
    if (field.tag == xline_display_name) shown.name = field.bytes;
  });
  if (shown.id != 0) line.id = shown.id;
  if (!shown.name.empty()) line.name = shown.name;
  return line;
}

}  // namespace

std::string_view XPlane::name_in(std::string_view bytes) {
  protozero::pbf_reader message{bytes.data(), bytes.size()};
  while (message.next()) {
    const ProtoField field = read_proto_field(message);
    if (field.tag == xplane_name) return field.bytes;
  }
  return {};
}

XPlane::XPlane(std::string_view bytes) : bytes_{bytes} {
  for_each_proto_field(bytes, [this](const ProtoField& field) {
    if (field.tag == xplane_stat_metadata) add_stat_name(field.bytes);
  });
  for_each_proto_field(bytes, [this](const ProtoField& field) {
    if (field.tag == xplane_event_metadata) add_event_type(field.bytes);
    if (field.tag == xplane_lines) lines_.push_back(read_xline(field.bytes));
  });
}

void XPlane::add_stat_name(std::string_view bytes) {
  stat_names_[proto_field(bytes, map_key).number] =
      proto_field(proto_field(bytes, map_value).bytes, metadata_name).bytes;
}

void XPlane::add_event_type(std::string_view bytes) {
  EventType type;
  std::string_view shown;
  for_each_proto_field(proto_field(bytes, map_value).bytes, [&](const ProtoField& field) {
    if (field.tag == metadata_name) type.name = field.bytes;
    if (field.tag == event_metadata_display_name) shown = field.bytes;
    if (field.tag == event_metadata_stats && type.stats.size() < max_stats_of_type) {
      type.stats.push_back(read_stat(field.bytes));
    }
  });
  if (!shown.empty()) type.name = shown;
  event_types_[proto_field(bytes, map_key).number] = std::move(type);
}

XStat XPlane::read_stat(std::string_view bytes) const {
  const auto name_of = [this](std::int64_t id) {
    const auto found = stat_names_.find(id);
    return found == stat_names_.end() ? std::string_view{} : found->second;
  };
  XStat stat;
  std::int64_t id = 0;
  for_each_proto_field(bytes, [&](const ProtoField& field) {
    if (field.tag == xstat_metadata_id) id = field.number;
    if (field.tag == xstat_uint64_value || field.tag == xstat_int64_value) {
      stat.number = field.number;
    }
    if (field.tag == xstat_str_value) stat.text = field.bytes;
    if (field.tag == xstat_ref_value) stat.text = name_of(field.number);
  });
  stat.name = name_of(id);
  return stat;
}

std::vector<XStat> XPlane::stats() const {
  std::vector<XStat> stats;
  for_each_proto_field(bytes_, [&](const ProtoField& field) {
    if (field.tag == xplane_stats) stats.push_back(read_stat(field.bytes));
  });
  return stats;
}

void XPlane::read_event(std::string_view bytes, Nanos line_start, XEvent& event) const {
  event.name = {};
  event.start = line_start;
  event.duration = 0;
  event.stats.clear();
  const auto type = event_types_.find(proto_field(bytes, xevent_metadata_id).number);
  if (type != event_types_.end()) {
    event.name = type->second.name;
    event.stats = type->second.stats;
  }
  for_each_proto_field(bytes, [&](const ProtoField& field) {
    if (field.tag == xevent_offset_ps) {
      Nanos start = 0;
      const bool is_valid =
          !__builtin_add_overflow(line_start, from_picoseconds(field.number), &start);
      event.start = is_valid ? std::optional{start} : std::nullopt;
    }
    if (field.tag == xevent_num_occurrences) event.start.reset();
    if (field.tag == xevent_duration_ps) event.duration = from_picoseconds(field.number);
    if (field.tag == xevent_stats) event.stats.push_back(read_stat(field.bytes));
  });
}

void XPlane::read_events(const XLine& line, const std::function<void(const XEvent&)>& take) const {
  XEvent event;
  for_each_proto_field(line.bytes, [&](const ProtoField& field) {
    if (field.tag != xline_events) return;
    read_event(field.bytes, line.start, event);
    take(event);
  });
}

}  // namespace gpuwhy::recording
