#include "tracer/outbox.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

constexpr std::size_t records_per_message = 2048;
constexpr std::size_t max_holes = 1024;

Hole merged(const Hole& first, const Hole& second) {
  return {std::min(first.start, second.start), std::max(first.end, second.end),
          first.lost_records + second.lost_records};
}

}  // namespace

void widen(std::optional<Hole>& hole, const Hole& more) {
  hole = hole ? merged(*hole, more) : more;
}

void Outbox::lose(const Hole& hole) {
  const bool touches =
      !holes_.empty() && hole.start <= holes_.back().end && hole.end >= holes_.back().start;
  if (touches || holes_.size() == max_holes) {
    holes_.back() = merged(holes_.back(), hole);
  } else {
    holes_.push_back(hole);
  }
}

void Outbox::add_pause(const Hole& pause) {
  Hole* last = pauses_.empty() ? nullptr : &pauses_.back();
  if (last != nullptr && last->end == pause.start && last->reason == pause.reason) {
    last->end = pause.end;
    last->launches += pause.launches;
  } else if (pauses_.size() < wire::max_payload / sizeof pause) {
    pauses_.push_back(pause);
  } else {
    lose({pause.start, pause.end});
  }
}

void Outbox::send_if_large() {
  if (row_count_ >= records_per_message) send();
}

void Outbox::send() {
  for (const std::string& names : names_.take_new()) channel_.send(wire::Type::names, names);
  for_each_table([this]<class Row>() {
    auto& rows = std::get<RowList<Row>>(rows_);
    if (!rows.empty() && !channel_.offer(wire::rows_of<Row>, bytes_of<Row>(rows))) {
      std::optional<Hole> hole;
      for (const Row& row : rows) widen(hole, hole_for(row));
      lose(*hole);
    }
    rows.clear();
  });
  row_count_ = 0;
}

void Outbox::send_progress(const wire::Progress& progress) {
  send();
  const bool last = progress.state != wire::State::tracing;
  const auto deliver = [&](wire::Type type, std::string_view payload) {
    if (last) channel_.send(type, payload);
    return last || channel_.offer(type, payload);
  };
  for (std::vector<Hole>* holes : {&holes_, &pauses_}) {
    if (!holes->empty() && !deliver(wire::rows_of<Hole>, bytes_of<Hole>(*holes))) return;
    holes->clear();
  }
  deliver(wire::Type::progress, bytes_of_one(progress));
}

}  // namespace gpuwhy
