#include "tracer/collective_log.hpp"

#include "tracer/wire.hpp"

namespace gpuwhy {

void CollectiveLog::enter(const Range& range, std::string_view payload) {
  if (!calls_) calls_.emplace([this](std::string_view name) { return names_.intern(name); });
  calls_->enter(range.name, range.thread, range.start, payload);
}

void CollectiveLog::leave(const Range& range, std::string_view payload, Nanos paused_since) {
  if (!calls_) return;
  for (const CollectiveCall& call : calls_->leave(range.name, range.thread, wire::now(), payload)) {
    const bool has_room = launched_.size() < wire::max_payload / sizeof call;
    if (call.start <= paused_since && has_room) launched_.push_back(call);
  }
}

void CollectiveLog::clear() {
  calls_.reset();
  launched_.clear();
}

}  // namespace gpuwhy
