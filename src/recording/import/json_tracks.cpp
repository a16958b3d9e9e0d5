#include "recording/import/json_tracks.hpp"

#include "recording/import/decimal.hpp"

namespace gpuwhy::recording {
namespace {

/// Above the pids that scripts make by adding to them. Its lower half becomes a ThreadId, and
/// clashes with none of Linux's, which end at 2^22.
constexpr std::int64_t first_named_id = (std::int64_t{1} << 60) + (1 << 30);

}  // namespace

std::int64_t JsonTracks::number(const std::string& id) {
  if (id.empty()) return 0;
  const std::optional<std::int64_t> parsed = parse_decimal(id);
  return parsed && *parsed < first_named_id ? *parsed : first_named_id + builder_.name(id);
}

std::string JsonTracks::id_text(std::int64_t id) const {
  if (id < first_named_id) return std::to_string(id);
  return builder_.text_of(static_cast<NameId>(id - first_named_id));
}

void JsonTracks::add_metadata(const JsonEvent& event) {
  builder_.count_event();
  if (event.name == "process_name" || event.name == "process_labels") {
    if (const std::optional<RankLabel> label = parse_labelled_id(event.arguments.name).label) {
      // PyTorch names every GPU after its process, so joined files disagree on them.
      std::optional<RankLabel>& known = labels_.try_emplace(number(event.pid), label).first->second;
      if (known != label) known.reset();
    }
  }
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

std::string JsonTracks::process_title(std::int64_t pid) const {
  return process_name(pid).empty() ? id_text(pid) : std::string{process_name(pid)};
}

std::string JsonTracks::thread_title(JsonTrack track) const {
  return thread_name(track).empty() ? id_text(track.tid) : std::string{thread_name(track)};
}

std::optional<RankLabel> JsonTracks::label(std::int64_t pid) const {
  if (const std::optional<RankLabel> label = parse_labelled_id(id_text(pid)).label) return label;
  const auto found = labels_.find(pid);
  return found == labels_.end() ? std::nullopt : found->second;
}

std::optional<std::int64_t> JsonTracks::number_in(std::int64_t pid) const {
  return pid < first_named_id ? pid : parse_labelled_id(id_text(pid)).number;
}

std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view text) {
  const std::size_t place = text.find(prefix);
  if (place == std::string_view::npos) return std::nullopt;
  text.remove_prefix(place + prefix.size());
  return parse_decimal(text.substr(0, text.find_first_not_of("0123456789")));
}

}  // namespace gpuwhy::recording
