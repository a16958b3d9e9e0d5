#include "run/stacks/python_code.hpp"

#include <rapidjson/encodings.h>
#include <rapidjson/stringbuffer.h>

#include <climits>

namespace gpuwhy {
namespace {

constexpr std::size_t max_known_code_bytes = 16 << 20;
constexpr std::uint64_t max_line_table_bytes = 4 << 20;

// As in the `inspect` module.
constexpr std::uint32_t generator_flag = 0x20;
constexpr std::uint32_t coroutine_flags = 0x80 | 0x100 | 0x200;

template <class Value = Address>
Value value_in(std::string_view bytes, std::size_t offset) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

/// Python keeps the bytes of a file name that are not UTF-8 as lone surrogates.
std::string file_system_bytes(std::string_view characters, std::size_t width) {
  rapidjson::StringBuffer bytes;
  for (; !characters.empty(); characters.remove_prefix(width)) {
    const auto point = value_in<std::uint32_t>(characters.substr(0, width), 0);
    if (point == 0 || point > 0x10FFFF) throw Unreadable{};
    if (point >= 0xDC80 && point <= 0xDCFF) {
      bytes.Put(static_cast<char>(point));
    } else {
      rapidjson::UTF8<>::Encode(bytes, point);
    }
  }
  return {bytes.GetString(), bytes.GetSize()};
}

}  // namespace

std::string read_text(const Memory& memory, const CPythonLayout& layout, Address text) {
  const CPythonLayout::Strings& at = layout.strings;
  const std::string header = memory.bytes(text, at.ascii_data);
  const auto length = value_in<std::uint64_t>(header, at.length);
  const auto state = value_in<std::uint32_t>(header, at.state);
  const std::size_t width = state >> at.kind_bit & 7;
  if (length > PATH_MAX || (width != 1 && width != 2 && width != 4)) throw Unreadable{};
  Address data = text + ((state >> at.ascii_bit & 1) != 0 ? at.ascii_data : at.compact_data);
  if ((state >> at.compact_bit & 1) == 0) memory.copy(text + at.data_pointer, &data, sizeof data);
  return file_system_bytes(memory.bytes(data, length * width), width);
}

std::string PythonCodeReader::read_bytes(Address bytes) const {
  std::uint64_t size = 0;
  memory_.copy(bytes + layout_.strings.bytes_size, &size, sizeof size);
  if (size > max_line_table_bytes) throw Unreadable{};
  return memory_.bytes(bytes + layout_.strings.bytes_data, size);
}

std::shared_ptr<const PythonCode> PythonCodeReader::describe(std::string_view fields) const {
  const CPythonLayout::Code& at = layout_.code;
  const auto field = [&](int offset) { return value_in(fields, offset - at.type); };
  const auto flags = static_cast<std::uint32_t>(field(at.flags));
  const auto first_line = static_cast<std::int32_t>(field(at.first_line));
  PythonCode code{.file = read_text(memory_, layout_, field(at.file)),
                  .name = read_text(memory_, layout_, field(at.name)),
                  .lines{layout_.minor_version, read_bytes(field(at.line_table)), first_line},
                  .is_generator = (flags & generator_flag) != 0,
                  .is_resumable = (flags & (generator_flag | coroutine_flags)) != 0,
                  .is_synthetic = first_line == 0};
  if (at.qualified_name != 0) {
    const std::string qualified = read_text(memory_, layout_, field(at.qualified_name));
    if (const std::size_t dot = qualified.rfind('.'); dot != std::string::npos) {
      code.scope = qualified.substr(0, dot);
    }
  }
  code.hash = code.hash_of_names();
  return std::make_shared<const PythonCode>(std::move(code));
}

std::string PythonCodeReader::constant_fields(Address code) const {
  // The reference count lies before these fields, and most of what changes as the code runs after.
  const CPythonLayout::Code& at = layout_.code;
  std::string fields = memory_.bytes(code + at.type, at.line_table + sizeof(Address) - at.type);
  // Python 3.11 counts a function's first calls in the word behind its flags.
  if (layout_.minor_version == 11)
    fields.replace(at.flags + sizeof(int) - at.type, sizeof(int), sizeof(int), '\0');
  return fields;
}

std::shared_ptr<const PythonCode> PythonCodeReader::read(Address code) {
  const std::string fields = constant_fields(code);
  if (value_in(fields, 0) != code_type_) throw Unreadable{};
  const auto known = known_.find(code);
  if (known != known_.end() && known->second.fields == fields) return known->second.code;

  std::shared_ptr<const PythonCode> described = describe(fields);
  // An object that died meanwhile has let go of its strings.
  if (constant_fields(code) != fields) throw Unreadable{};
  known_bytes_ += sizeof(PythonCode) + fields.size() + described->file.size() +
                  described->name.size() + described->lines.size() * 2 * sizeof(std::int64_t);
  if (known_bytes_ > max_known_code_bytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  known_[code] = {fields, described};
  ++new_count_;
  return described;
}

}  // namespace gpuwhy
