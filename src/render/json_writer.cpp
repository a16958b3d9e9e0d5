#include "render/json_writer.hpp"

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <cmath>

#include "support/text.hpp"

namespace gpuwhy {

struct JsonWriter::State {
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer{buffer};
};

JsonWriter::JsonWriter() : state_{std::make_unique<State>()} { state_->writer.SetIndent(' ', 2); }
JsonWriter::~JsonWriter() = default;

std::string JsonWriter::finish() {
  return std::string{state_->buffer.GetString(), state_->buffer.GetSize()} + '\n';
}

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  return *this;
}

void JsonWriter::text(std::string_view value) {
  const std::string valid = valid_utf8(value);
  state_->writer.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void JsonWriter::number(double value) {
  std::isfinite(value) ? state_->writer.Double(value) : state_->writer.Null();
}

void JsonWriter::null() { state_->writer.Null(); }
void JsonWriter::boolean(bool value) { state_->writer.Bool(value); }
void JsonWriter::signed_integer(std::int64_t value) { state_->writer.Int64(value); }
void JsonWriter::unsigned_integer(std::uint64_t value) { state_->writer.Uint64(value); }
void JsonWriter::begin_object() { state_->writer.StartObject(); }
void JsonWriter::end_object() { state_->writer.EndObject(); }
void JsonWriter::begin_array() { state_->writer.StartArray(); }
void JsonWriter::end_array() { state_->writer.EndArray(); }

}  // namespace gpuwhy
