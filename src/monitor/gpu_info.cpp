#include "gpuwhy/gpu_info.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <ostream>
#include <protozero/exception.hpp>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include "gpuwhy/error.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// In the order of their field numbers, from 1.
constexpr std::array gpu_info_fields{&GpuInfo::model, &GpuInfo::uuid, &GpuInfo::bus_id};

enum WireType : std::uint8_t { varint, fixed64, length_delimited, group_start, group_end, fixed32 };

[[noreturn]] void throw_malformed_gpu_info(std::string_view cause) {
  throw InputError{fmt::format("not a valid tensorflow.GPUInfo: {}", cause)};
}

void require_utf8(std::string_view text, std::size_t field) {
  if (valid_utf8(text) != text)
    throw_malformed_gpu_info(fmt::format("field {} is not UTF-8", field));
}

/// protozero's own reader can neither pass over a group nor hand out a field's raw bytes.
struct WireReader {
  std::string_view rest;

  std::uint64_t take_varint() {
    const char* position = rest.data();
    try {
      const std::uint64_t value = protozero::decode_varint(&position, position + rest.size());
      rest.remove_prefix(static_cast<std::size_t>(position - rest.data()));
      return value;
    } catch (const protozero::exception&) {
      throw_malformed_gpu_info("a number is cut short or too long");
    }
  }

  std::string_view take_bytes(std::uint64_t size) {
    if (size > rest.size()) throw_malformed_gpu_info("it is cut short");
    const std::string_view bytes = rest.substr(0, size);
    rest.remove_prefix(size);
    return bytes;
  }

  std::uint64_t take_key() {
    const std::uint64_t key = take_varint();
    if (key >> 3 == 0 || key >> 32 != 0) throw_malformed_gpu_info("a field number is out of range");
    return key;
  }

  void skip_value(std::uint64_t key, int depth = 0) {
    constexpr int deepest_group = 100;
    switch (key & 7) {
      case varint:
        take_varint();
        return;
      case fixed64:
      case fixed32:
        take_bytes((key & 7) == fixed64 ? 8 : 4);
        return;
      case length_delimited:
        take_bytes(take_varint());
        return;
      case group_start:
        if (depth == deepest_group) throw_malformed_gpu_info("its groups nest too deeply");
        for (std::uint64_t inner = take_key(); inner != key - group_start + group_end;
             inner = take_key()) {
          skip_value(inner, depth + 1);
        }
        return;
      default:
        throw_malformed_gpu_info(fmt::format("wire type {} is out of place", key & 7));
    }
  }
};

}  // namespace

std::string GpuInfo::serialize() const {
  std::string bytes;
  protozero::pbf_writer message{bytes};
  for (std::size_t i = 0; i < gpu_info_fields.size(); ++i) {
    const std::string& text = this->*gpu_info_fields[i];
    require_utf8(text, i + 1);
    if (!text.empty()) message.add_string(static_cast<protozero::pbf_tag_type>(i + 1), text);
  }
  return bytes + unknown_fields;
}

GpuInfo GpuInfo::parse(std::string_view bytes) {
  GpuInfo gpu;
  for (WireReader reader{bytes}; !reader.rest.empty();) {
    const std::string_view from_field = reader.rest;
    const std::uint64_t key = reader.take_key();
    if (key >> 3 <= gpu_info_fields.size() && (key & 7) == length_delimited) {
      const std::string_view text = reader.take_bytes(reader.take_varint());
      require_utf8(text, key >> 3);
      gpu.*gpu_info_fields[(key >> 3) - 1] = text;
    } else {
      reader.skip_value(key);
      gpu.unknown_fields += from_field.substr(0, from_field.size() - reader.rest.size());
    }
  }
  return gpu;
}

std::string GpuInfo::serialize_delimited() const {
  const std::string message = serialize();
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, message.size());
  return bytes + message;
}

GpuInfo GpuInfo::parse_delimited(std::string_view& bytes) {
  WireReader reader{bytes};
  GpuInfo gpu = parse(reader.take_bytes(reader.take_varint()));
  bytes = reader.rest;
  return gpu;
}

std::ostream& operator<<(std::ostream& stream, const GpuInfo& gpu) {
  return stream << fmt::format("GpuInfo{{model=\"{}\", uuid=\"{}\", bus_id=\"{}\"}}",
                               printable(gpu.model), printable(gpu.uuid), printable(gpu.bus_id));
}

}  // namespace gpuwhy

std::size_t std::hash<gpuwhy::GpuInfo>::operator()(const gpuwhy::GpuInfo& gpu) const noexcept {
  std::size_t combined = 0;
  for (const std::string* part : {&gpu.model, &gpu.uuid, &gpu.bus_id, &gpu.unknown_fields}) {
    combined = combined * 1'000'003 + std::hash<std::string>{}(*part);
  }
  return combined;
}
