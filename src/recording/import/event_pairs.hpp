#pragma once

#include <functional>
#include <map>
#include <vector>

#include "recording/import/json_tracks.hpp"

namespace gpuwhy::recording {

/// Joins begin and end events, which may come in any order, into whole ones.
class EventPairs {
 public:
  /// An event of phase B or E that has a time.
  void add(const JsonEvent& event, JsonTrack track) { tracks_[track].push_back(event); }

  /// An event that never ends is handed over without a duration.
  void finish(const std::function<void(const JsonEvent&)>& take);

 private:
  std::map<JsonTrack, std::vector<JsonEvent>> tracks_;
};

}  // namespace gpuwhy::recording
