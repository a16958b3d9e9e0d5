#include "recording/import/event_pairs.hpp"

#include <algorithm>

namespace gpuwhy::recording {
namespace {

std::vector<JsonEvent*> in_order_of_time(std::vector<JsonEvent>& events) {
  std::vector<JsonEvent*> order(events.size());
  std::transform(events.begin(), events.end(), order.begin(), [](auto& event) { return &event; });
  const auto earlier = [](const JsonEvent* a, const JsonEvent* b) { return *a->start < *b->start; };
  // Where the file's order says nothing, one event ends before the next begins.
  if (!std::is_sorted(order.begin(), order.end(), earlier)) {
    std::stable_sort(order.begin(), order.end(), [&](const JsonEvent* a, const JsonEvent* b) {
      return a->start != b->start ? earlier(a, b) : a->phase == 'E' && b->phase == 'B';
    });
  }
  return order;
}

/// The open event that `end` closes: the innermost one of its name, if it gives one.
auto opener_of(const JsonEvent& end, std::vector<JsonEvent*>& open) {
  constexpr std::size_t events_searched = 64;
  const auto last = open.rbegin() + std::min(open.size(), events_searched);
  const auto named = std::find_if(open.rbegin(), last,
                                  [&](const JsonEvent* begin) { return begin->name == end.name; });
  return (named == last || end.name.empty() ? open.rbegin() : named).base() - 1;
}

}  // namespace

void EventPairs::finish(const std::function<void(const JsonEvent&)>& take) {
  for (auto& track : tracks_) {
    std::vector<JsonEvent*> open;
    for (JsonEvent* event : in_order_of_time(track.second)) {
      if (event->phase == 'B') {
        event->duration.reset();
        open.push_back(event);
      } else if (!open.empty()) {
        const auto begin = opener_of(*event, open);
        if (Nanos length = 0; !__builtin_sub_overflow(*event->start, *(*begin)->start, &length)) {
          (*begin)->duration = length;
        }
        open.erase(begin);
      }
    }
    for (const JsonEvent& event : track.second) {
      if (event.phase == 'B') take(event);
    }
  }
  tracks_.clear();
}

}  // namespace gpuwhy::recording
