#include "model/collective_call.hpp"

#include <string>
#include <utility>

namespace gpuwhy {

CollectiveKind collective_named(std::string_view name) {
  using enum CollectiveKind;
  // A spelling comes before those that it holds.
  constexpr std::pair<std::string_view, CollectiveKind> spellings[] = {
      {"send", send_recv},       {"recv", send_recv},
      {"allreduce", all_reduce}, {"crossdevicereduce", all_reduce},
      {"allgather", all_gather}, {"reducescatter", reduce_scatter},
      {"alltoall", all_to_all},  {"broadcast", broadcast},
      {"reduce", reduce},        {"gather", gather},
      {"scatter", scatter}};
  std::string letters;
  for (const char letter : name) {
    if (letter >= 'a' && letter <= 'z') letters += letter;
    if (letter >= 'A' && letter <= 'Z') letters += char(letter - 'A' + 'a');
  }
  for (const auto& [spelling, kind] : spellings) {
    if (letters.find(spelling) != std::string::npos) return kind;
  }
  return other;
}

std::string_view name_of(CollectiveKind kind) {
  constexpr std::string_view names[] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                        "broadcast",  "reduce",     "gather",         "scatter",
                                        "send-recv",  "other"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace gpuwhy
