#include "tracer/outbox.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

constexpr std::size_t records_per_message = 2048;
constexpr std::size_t max_holes = 1024;

wire::Hole merged(const wire::Hole& first, const wire::Hole& second) {
  return {std::min(first.start, second.start), std::max(first.end, second.end),
          first.lost_records + second.lost_records};
}

wire::Hole hole_for(const wire::Op& op) { return {op.start, op.end, 1}; }
wire::Hole hole_for(const wire::Call& call) { return {call.start, call.end, 1}; }
wire::Hole hole_for(const wire::Memory& event) { return {event.time, event.time, 1}; }

}  // namespace

void widen(std::optional<wire::Hole>& hole, const wire::Hole& more) {
  hole = hole ? merged(*hole, more) : more;
}

void Outbox::lose(const wire::Hole& hole) {
  const bool touches =
      !holes_.empty() && hole.start <= holes_.back().end && hole.end >= holes_.back().start;
  if (touches || holes_.size() == max_holes) {
    holes_.back() = merged(holes_.back(), hole);
  } else {
    holes_.push_back(hole);
  }
}

void Outbox::add_pause(const wire::Hole& pause) {
  wire::Hole* last = pauses_.empty() ? nullptr : &pauses_.back();
  if (last != nullptr && last->end == pause.start && last->reason == pause.reason) {
    last->end = pause.end;
    last->launches += pause.launches;
  } else if (pauses_.size() < wire::max_payload / sizeof pause) {
    pauses_.push_back(pause);
  } else {
    lose({pause.start, pause.end});
  }
}

template <class Record>
void Outbox::send_records(wire::Type type, std::vector<Record>& records) {
  if (!records.empty() && !channel_.offer(type, bytes_of<Record>(records))) {
    std::optional<wire::Hole> hole;
    for (const Record& record : records) widen(hole, hole_for(record));
    lose(*hole);
  }
  records.clear();
}

void Outbox::send_if_large() {
  if (ops_.size() + calls_.size() + memory_.size() >= records_per_message) send();
}

void Outbox::send() {
  for (const std::string& names : names_.take_new()) channel_.send(wire::Type::names, names);
  send_records(wire::Type::calls, calls_);
  send_records(wire::Type::ops, ops_);
  send_records(wire::Type::memory, memory_);
}

void Outbox::send_progress(const wire::Progress& progress) {
  send();
  const bool last = progress.state != wire::State::tracing;
  const auto deliver = [&](wire::Type type, std::string_view payload) {
    if (last) channel_.send(type, payload);
    return last || channel_.offer(type, payload);
  };
  for (std::vector<wire::Hole>* holes : {&holes_, &pauses_}) {
    if (!holes->empty() && !deliver(wire::Type::holes, bytes_of<wire::Hole>(*holes))) return;
    holes->clear();
  }
  deliver(wire::Type::progress, bytes_of_one(progress));
}

}  // namespace gpuwhy
