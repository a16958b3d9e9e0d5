#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpuwhy/error.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy::wire {

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw InputError{otherwise};
}

template <class Record>
std::vector<Record> records_in(std::string_view payload) {
  require(payload.size() % sizeof(Record) == 0, "a message of the wrong size");
  std::vector<Record> records(payload.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), payload.data(), payload.size());
  return records;
}

template <class Record>
Record record_in(std::string_view payload) {
  require(payload.size() == sizeof(Record), "a message of the wrong size");
  return records_in<Record>(payload).front();
}

struct Message {
  Type type;
  std::string_view payload;
};

/// Takes the first message off `bytes`, if it is whole.
inline std::optional<Message> take_message(std::string_view& bytes) {
  if (bytes.size() < sizeof(Header)) return std::nullopt;
  const auto header = record_in<Header>(bytes.substr(0, sizeof(Header)));
  require(header.size <= max_payload, "an oversized message");
  if (bytes.size() < sizeof header + header.size) return std::nullopt;
  const Message message{header.type, bytes.substr(sizeof header, header.size)};
  bytes.remove_prefix(sizeof header + header.size);
  return message;
}

inline std::vector<std::string> texts_in(std::string_view payload) {
  require(payload.empty() || payload.back() == '\0', "unterminated text");
  std::vector<std::string> texts;
  for (; !payload.empty(); payload.remove_prefix(texts.back().size() + 1)) {
    texts.emplace_back(payload.substr(0, payload.find('\0')));
  }
  return texts;
}

}  // namespace gpuwhy::wire
