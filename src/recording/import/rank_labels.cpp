#include "recording/import/rank_labels.hpp"

#include <algorithm>
#include <string>

#include "recording/import/decimal.hpp"
#include "support/text.hpp"

namespace gpuwhy::recording {
namespace {

/// The position in a RankLabel that the end of `text` names, as in "tp", "(rank " or "dp_rank=".
std::optional<std::size_t> label_part_named(std::string_view text) {
  const auto take_word = [&text] {
    text = text.substr(0, text.find_last_not_of(" _:=-#") + 1);
    const std::size_t start = text.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
    const std::string_view word = text.substr(start);
    text = text.substr(0, start);
    return word;
  };
  std::string_view word = take_word();
  const bool is_rank = word.ends_with("rank");
  if (is_rank) word = text.ends_with('_') ? take_word() : "";
  if (word == "node" || (!is_rank && word.ends_with("worker"))) return 1;
  if (word == "dp") return 2;
  if (word == "pp") return 3;
  if (word == "tp" || word == "local") return 4;
  if (word == "ep") return 5;
  return is_rank ? std::optional<std::size_t>{0} : std::nullopt;
}

}  // namespace

LabelledId parse_labelled_id(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const std::string lower = lower_case(text);
  LabelledId id;
  for (std::string_view rest = lower; rest.find_first_of(digits) != rest.npos;) {
    const std::size_t start = rest.find_first_of(digits);
    const std::size_t end = std::min(rest.find_first_not_of(digits, start), rest.size());
    const std::optional<std::int64_t> number = parse_decimal(rest.substr(start, end - start));
    const std::optional<std::size_t> part = label_part_named(rest.substr(0, start));
    if (part && number && *number <= INT32_MAX) {
      if (!id.label) id.label = RankLabel{};
      (*id.label)[*part] = static_cast<int>(*number);
    } else {
      id.number = number;
    }
    rest.remove_prefix(end);
  }
  return id;
}

std::map<RankLabel, int> ranks_of(const std::set<RankLabel>& labels) {
  std::map<RankLabel, int> ranks;
  for (std::size_t part = 0; part < RankLabel{}.size(); ++part) {
    std::set<int> numbers;
    for (const RankLabel& label : labels) {
      if (label[part]) numbers.insert(ranks[label] = *label[part]);
    }
    if (numbers.size() == labels.size()) return ranks;
  }
  int position = 0;
  for (const RankLabel& label : labels) ranks[label] = position++;
  return ranks;
}

}  // namespace gpuwhy::recording
