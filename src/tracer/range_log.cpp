#include "tracer/range_log.hpp"

#include <algorithm>
#include <limits>

#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t max_open_ranges = 4096;
constexpr std::size_t max_finished_ranges = 1 << 18;
constexpr std::size_t ranges_per_message = wire::max_payload / sizeof(Range);
constexpr NameId nameless = std::numeric_limits<NameId>::max();

std::uint64_t stack_key(NameId domain) { return std::uint64_t{domain} << 32 | this_thread_id(); }

}  // namespace

RangeLog& RangeLog::instance() {
  static RangeLog* const log = [] {
    static auto* const created = new RangeLog;
    ::pthread_atfork([] { created->mutex_.lock(); }, [] { created->mutex_.unlock(); },
                     [] {
                       created->keep_only_this_thread();
                       created->mutex_.unlock();
                     });
    return created;
  }();
  return *log;
}

void RangeLog::keep_only_this_thread() {
  finished_.clear();
  collectives_.clear();
  paused_since_ = INT64_MAX;
  started_.clear();
  open_count_ = 0;
  std::erase_if(stacks_, [](const auto& entry) {
    return static_cast<ThreadId>(entry.first) != this_thread_id();
  });
  // Their time so far is the parent's.
  for (auto& entry : stacks_) {
    for (Range& range : entry.second.ranges) range.start = wire::now();
    open_count_ += entry.second.ranges.size();
  }
}

NameId RangeLog::intern(std::string_view name) {
  const std::lock_guard lock{mutex_};
  const NameId id = names_.intern(name);
  if (name == NcclCalls::domain) nccl_domain_ = id;
  return id;
}

NameId RangeLog::intern_if_room(std::string_view name) {
  const std::lock_guard lock{mutex_};
  return names_.intern_if_room(name);
}

void RangeLog::add(std::string_view name, Range range) {
  const std::lock_guard lock{mutex_};
  range.name = names_.intern(name);
  ++open_count_;
  finish(range);
}

bool RangeLog::may_open() {
  const bool room = open_count_ < max_open_ranges;
  if (room) ++open_count_;
  changed_ = true;
  lost_ |= !room;
  return room;
}

void RangeLog::finish(Range range) {
  --open_count_;
  changed_ = true;
  if (range.start > paused_since_ || range.name == nameless) return;
  range.end = wire::now();
  if (finished_.size() < max_finished_ranges) {
    finished_.push_back(range);
  } else {
    lost_ = true;
  }
}

int RangeLog::push(NameId domain, std::optional<NameId> name, std::string_view payload) {
  const std::lock_guard lock{mutex_};
  Stack& stack = stacks_[stack_key(domain)];
  const int depth = static_cast<int>(stack.ranges.size()) + stack.unrecorded;
  if (stack.unrecorded == 0 && may_open()) {
    stack.ranges.push_back({wire::now(), 0, name.value_or(nameless), this_thread_id()});
    if (is_nccl(domain)) collectives_.enter(stack.ranges.back(), payload);
  } else {
    ++stack.unrecorded;
  }
  return depth;
}

int RangeLog::pop(NameId domain, std::string_view payload) {
  const std::lock_guard lock{mutex_};
  Stack& stack = stacks_[stack_key(domain)];
  const int depth = static_cast<int>(stack.ranges.size()) + stack.unrecorded - 1;
  if (stack.unrecorded > 0) {
    --stack.unrecorded;
  } else if (!stack.ranges.empty()) {
    if (is_nccl(domain)) collectives_.leave(stack.ranges.back(), payload, paused_since_);
    finish(stack.ranges.back());
    stack.ranges.pop_back();
  }
  return depth;
}

std::uint64_t RangeLog::start(NameId name) {
  const std::lock_guard lock{mutex_};
  ++last_id_;
  if (may_open()) started_[last_id_] = {wire::now(), 0, name, this_thread_id()};
  return last_id_;
}

void RangeLog::end(std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  if (const auto started = started_.extract(id)) finish(started.mapped());
}

void RangeLog::pause(bool paused) {
  const std::lock_guard lock{mutex_};
  paused_since_ = paused ? std::min(paused_since_, wire::now()) : INT64_MAX;
}

void RangeLog::send(Channel& channel) {
  std::unique_lock lock{mutex_};
  changed_ |= collectives_.release_if_quiet(wire::now());
  if (!std::exchange(changed_, false)) return;
  const std::vector<std::string> names = names_.take_new();
  const std::vector<Range> finished = std::exchange(finished_, {});
  const std::vector<CollectiveCall> collectives = collectives_.take();
  std::vector<Range> open;
  open.reserve(started_.size());
  for (const auto& entry : started_) open.push_back(entry.second);
  for (const auto& entry : stacks_) {
    open.insert(open.end(), entry.second.ranges.begin(), entry.second.ranges.end());
  }
  std::erase_if(open, [](const Range& range) { return range.name == nameless; });
  for (Range& range : open) range.end = range.start;
  bool lost = lost_;
  const bool overflowed = names_.overflowed();
  lock.unlock();

  for (const std::string& payload : names) channel.send(wire::Type::range_names, payload);
  if (!collectives.empty())
    channel.offer(wire::rows_of<CollectiveCall>, bytes_of<CollectiveCall>(collectives));
  // This goes first, so that a process that is killed in between has no range twice.
  if (channel.offer(wire::Type::open_ranges, bytes_of<Range>(open))) {
    for (std::span rest{finished}; !rest.empty();) {
      const std::size_t count = std::min(rest.size(), ranges_per_message);
      lost |= !channel.offer(wire::rows_of<Range>, bytes_of(rest.first(count)));
      rest = rest.subspan(count);
    }
  } else {
    channel.send(wire::Type::open_ranges, {});
    lost = true;
  }
  if (lost && !std::exchange(loss_reported_, true)) {
    channel.send_texts(wire::Type::note,
                       {"ranges-lost",
                        "Some NVTX ranges were not recorded: too many were open at once, or they "
                        "came faster than they could be sent. Annotate less finely."});
  }
  if (overflowed && !std::exchange(overflow_reported_, true)) {
    channel.send_texts(wire::Type::note,
                       {"range-names-merged",
                        "The job used so many different NVTX names that later ones were merged, "
                        "with # for their numbers. Keep counters out of range names."});
  }
}

}  // namespace gpuwhy
