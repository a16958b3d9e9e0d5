#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "recording/import/json_events.hpp"
#include "recording/import/rank_labels.hpp"
#include "recording/import/trace_builder.hpp"

namespace gpuwhy::recording {

/// A thread of a process, or a stream of a GPU.
struct JsonTrack {
  std::int64_t pid = 0;
  std::int64_t tid = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted comparison.
  auto operator<=>(const JsonTrack&) const = default;
};

/// Numbers the processes and threads of a JSON trace, whose ids may be any text, and keeps their
/// names, which may come after their events.
class JsonTracks {
 public:
  explicit JsonTracks(TraceBuilder& builder) : builder_{builder} {}

  JsonTrack of(const JsonEvent& event) { return {number(event.pid), number(event.tid)}; }

  void add_metadata(const JsonEvent& event);

  /// Empty where the trace gives none.
  std::string_view process_name(std::int64_t pid) const;
  std::string_view thread_name(JsonTrack track) const;

  /// The name, or else the id as the file writes it.
  std::string process_title(std::int64_t pid) const;
  std::string thread_title(JsonTrack track) const;

  /// From the process's id or name.
  std::optional<RankLabel> label(std::int64_t pid) const;

  /// The pid or device number in an id, such as 500 for "[TP00] 500".
  std::optional<std::int64_t> number_in(std::int64_t pid) const;

 private:
  std::int64_t number(const std::string& id);
  std::string id_text(std::int64_t id) const;

  TraceBuilder& builder_;
  std::map<std::int64_t, NameId> process_names_;
  std::map<std::int64_t, std::optional<RankLabel>> labels_;
  std::map<JsonTrack, NameId> thread_names_;
};

/// The number that follows `prefix` in `text`, as in "stream 7" and "size:64 async:1".
std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view text);

}  // namespace gpuwhy::recording
