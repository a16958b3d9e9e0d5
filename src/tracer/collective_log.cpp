#include "tracer/collective_log.hpp"

#include "tracer/wire.hpp"

namespace gpuwhy {
namespace {

/// Beyond the first, a series keeps only its last call. All fit in one message.
constexpr std::size_t most_long_series = 64;
constexpr std::size_t most_untraced_series = 4096;
constexpr std::size_t most_sent_calls = wire::max_payload / sizeof(CollectiveCall);

}  // namespace

void CollectiveLog::enter(const Range& range, std::string_view payload) {
  if (!calls_) calls_.emplace([this](std::string_view name) { return names_.intern(name); });
  calls_->enter(range.name, range.thread, range.start, payload);
}

void CollectiveLog::leave(const Range& range, std::string_view payload, Nanos paused_since) {
  if (!calls_) return;
  for (const CollectiveCall& call : calls_->leave(range.name, range.thread, wire::now(), payload)) {
    last_call_ = call.end;
    const std::pair series{call.communicator, call.name};
    if (call.start <= paused_since && launched_.size() < most_sent_calls) {
      launched_.push_back(call);
    } else if (call.order != 0 &&
               (untraced_.size() < most_untraced_series || untraced_.contains(series))) {
      std::deque<CollectiveCall>& last = untraced_[series];
      const bool may_grow =
          untraced_.size() <= most_long_series && last.size() < CollectiveCall::most_before_silence;
      if (!may_grow && !last.empty()) last.pop_front();
      last.push_back(call);
    }
  }
}

bool CollectiveLog::release_if_quiet(Nanos now) {
  // With no call for so long, those of the last window have been taken.
  if (untraced_.empty() || now < last_call_ + CollectiveCall::silence || !launched_.empty())
    return false;
  for (const auto& [series, calls] : std::exchange(untraced_, {}))
    launched_.insert(launched_.end(), calls.begin(), calls.end());
  return true;
}

void CollectiveLog::clear() {
  calls_.reset();
  launched_.clear();
  untraced_.clear();
}

}  // namespace gpuwhy
