#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/events.hpp"

/// The messages of XLA's xplane.proto, as views of their bytes. Malformed ones throw a
/// protozero::exception.
namespace gpuwhy::recording {

struct XStat {
  std::string_view name;
  std::string_view text;
  std::optional<std::int64_t> number;
};

struct XEvent {
  std::string_view name;
  std::optional<Nanos> start;  ///< Absent for a sum of several events.
  Nanos duration = 0;
  std::vector<XStat> stats;  ///< Those of its type, then its own.
};

/// A thread or a stream.
struct XLine {
  std::int64_t id = 0;
  std::string_view name;
  Nanos start = 0;
  std::string_view bytes;
};

/// The host or a device. Its lines and events have the ids and names that a viewer shows.
class XPlane {
 public:
  explicit XPlane(std::string_view bytes);

  /// `bytes` may stop anywhere after the name.
  static std::string_view name_in(std::string_view bytes);

  const std::vector<XLine>& lines() const { return lines_; }
  std::vector<XStat> stats() const;
  void read_events(const XLine& line, const std::function<void(const XEvent&)>& take) const;

 private:
  struct EventType {
    std::string_view name;
    std::vector<XStat> stats;
  };

  void add_stat_name(std::string_view bytes);
  void add_event_type(std::string_view bytes);
  XStat read_stat(std::string_view bytes) const;
  void read_event(std::string_view bytes, Nanos line_start, XEvent& event) const;

  std::string_view bytes_;
  std::vector<XLine> lines_;
  std::unordered_map<std::int64_t, std::string_view> stat_names_;
  std::unordered_map<std::int64_t, EventType> event_types_;
};

}  // namespace gpuwhy::recording
