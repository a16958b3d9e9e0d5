#include <fmt/format.h>

#include <set>
#include <utility>

#include "analysis/failures/describe_causes.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "analysis/rank_words.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A rank goes on launching for less than this behind a collective that does not end.
constexpr Nanos longest_run_ahead = 60 * second;

/// The calls of one kind on one communicator, by rank. Null for a member that made none.
using CallsByRank = std::map<int, const LastCollectives*>;

/// The first call whose size differs. Calls in a group are one row, so the rows before must agree.
std::string unequal_size_words(CollectiveKind kind, const CallsByRank& ranks) {
  std::map<std::uint64_t, std::map<std::uint64_t, std::vector<int>>> by_order_and_size;
  for (const auto& [rank, last] : ranks) {
    if (last == nullptr) continue;
    for (std::uint64_t before = 0; const LastCollectives::Call& call : last->calls) {
      if (std::exchange(before, call.order) + 1 == call.order && call.bytes > 0 && call.is_recent)
        by_order_and_size[call.order][call.bytes].push_back(rank);
    }
  }
  for (const auto& [order, sizes] : by_order_and_size) {
    if (sizes.size() < 2) continue;
    const auto& [least, its_ranks] = *sizes.begin();
    const auto& [most, other_ranks] = *sizes.rbegin();
    const bool look_alike = format_bytes(least) == format_bytes(most);
    const auto size_words = [&](std::uint64_t bytes) {
      return look_alike ? format_whole(bytes) + " bytes" : format_bytes(bytes);
    };
    return fmt::format("In {} number {}, {} gave {} and {} gave {}.", name_of(kind),
                       format_whole(order), rank_words(its_ranks), size_words(least),
                       rank_words(other_ranks), size_words(most));
  }
  return {};
}

std::string missing_call_words(CollectiveKind kind, const CallsByRank& ranks) {
  std::map<std::uint64_t, std::vector<int>> by_count;
  for (const auto& [rank, last] : ranks)
    by_count[last != nullptr ? last->calls.back().order : 0].push_back(rank);
  if (by_count.size() < 2) return {};
  const auto behind = by_count.extract(by_count.begin());
  std::vector<int> ahead;
  for (const auto& [count, some] : by_count) ahead.insert(ahead.end(), some.begin(), some.end());
  std::ranges::sort(ahead);
  const auto is_the_next = [&](const LastCollectives::Call& call) {
    return call.order == behind.key() + 1 && call.is_recent;
  };
  if (std::ranges::none_of(ranks.at(ahead[0])->calls, is_the_next)) return {};
  return fmt::format("Their {} number {} was launched by {}, and not by {}.", name_of(kind),
                     format_whole(behind.key() + 1), rank_words(ahead),
                     rank_words(behind.mapped()));
}

}  // namespace

void add_last_collectives(const EventSource& source, const std::map<ProcessId, Nanos>& silent_since,
                          Ending& ending) {
  const Catalog& catalog = source.catalog();
  std::map<std::tuple<ProcessId, std::uint64_t, NameId>, std::deque<LastCollectives::Call>> all;
  for (Cursor rows{source.rows<CollectiveCall>()}; const CollectiveCall* row = rows.next();) {
    const auto silence = silent_since.find(row->process);
    if (row->order == 0 || silence == silent_since.end()) continue;
    auto& calls = all[{row->process, row->communicator, row->name}];
    if (calls.size() == CollectiveCall::most_before_silence) calls.pop_front();
    calls.push_back({row->order, row->bytes, row->start >= silence->second - longest_run_ahead});
  }
  for (auto& [key, calls] : all) {
    const auto [process, communicator, name] = key;
    const CollectiveKind kind = collective_named(catalog.names[name]);
    // Ranks may well differ in their numbers of those.
    const bool is_by_pairs =
        kind == CollectiveKind::all_to_all || kind >= CollectiveKind::send_recv;
    if (const std::optional<int> rank = rank_of(process, catalog); rank && !is_by_pairs)
      ending.collectives.push_back({*rank, communicator, kind, std::move(calls)});
  }
}

std::string describe_unmatched_collective(std::span<const Ending> files) {
  std::map<std::uint64_t, std::set<int>> members;
  std::map<std::pair<std::uint64_t, CollectiveKind>, CallsByRank> series;
  for (const Ending& file : files) {
    for (const LastCollectives& last : file.collectives) {
      members[last.communicator].insert(last.rank);
      series[{last.communicator, last.kind}][last.rank] = &last;
    }
  }
  for (auto& [key, ranks] : series) {
    // Else a rank's only calls may have been long ago, and be thinned out.
    const bool is_first = std::ranges::all_of(
        ranks, [](const auto& each) { return each.second->calls.back().order == 1; });
    for (const int rank : is_first ? members[key.first] : std::set<int>{}) ranks.try_emplace(rank);
  }
  // A call with another size leaves the ranks unequally far, so it comes first.
  for (const auto words : {unequal_size_words, missing_call_words}) {
    for (const auto& [key, ranks] : series) {
      if (std::string text = words(key.second, ranks); !text.empty()) return text;
    }
  }
  return {};
}

}  // namespace gpuwhy
