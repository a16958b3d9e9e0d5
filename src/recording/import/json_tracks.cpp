#include "recording/import/json_tracks.hpp"

#include "recording/import/decimal.hpp"

namespace gpuwhy::recording {

std::int64_t JsonTracks::number(const std::string& id) {
  // Linux's ids end at 2^22, so these clash with none.
  constexpr std::int64_t first_named_id = 1 << 30;
  if (id.empty()) return 0;
  const std::optional<std::int64_t> parsed = parse_decimal(id);
  return parsed ? *parsed : first_named_id + builder_.name(id);
}

void JsonTracks::add_metadata(const JsonEvent& event) {
  builder_.count_event();
  if (event.name == "process_name") {
    process_names_[number(event.pid)] = builder_.name(event.arguments.name);
  } else if (event.name == "thread_name") {
    thread_names_[of(event)] = builder_.name(event.arguments.name);
  }
}

std::string_view JsonTracks::process_name(std::int64_t pid) const {
  const auto found = process_names_.find(pid);
  return builder_.text_of(found == process_names_.end() ? 0 : found->second);
}

std::string_view JsonTracks::thread_name(JsonTrack track) const {
  const auto found = thread_names_.find(track);
  return builder_.text_of(found == thread_names_.end() ? 0 : found->second);
}

std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view text) {
  const std::size_t place = text.find(prefix);
  if (place == std::string_view::npos) return std::nullopt;
  text.remove_prefix(place + prefix.size());
  return parse_decimal(text.substr(0, text.find_first_not_of("0123456789")));
}

}  // namespace gpuwhy::recording
