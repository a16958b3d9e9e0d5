#include "run/stacks/setting_line.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "support/text.hpp"

namespace gpuwhy {
namespace {

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// What follows `name=` or `"name":` up to the end of that argument. `rest` begins after the name.
std::string_view assigned_text(std::string_view rest) {
  const bool is_key = rest.starts_with('"') || rest.starts_with('\'');
  rest = trim(rest.substr(is_key ? 1 : 0));
  if (!rest.starts_with(is_key ? ':' : '=') || rest.starts_with("==")) return {};
  return trim(rest.substr(1, rest.find_first_of(",)}#") - 1));
}

}  // namespace

std::vector<Assignment> assignments_of(std::string_view source, std::string_view name,
                                       std::string_view value) {
  std::vector<Assignment> found;
  for (std::size_t number = 1; !source.empty(); ++number) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(source.size(), line.size() + 1));
    for (std::size_t at = line.find(name); at < line.find('#'); at = line.find(name, at + 1)) {
      if (at > 0 && is_name_letter(line[at - 1])) continue;
      std::string text{assigned_text(line.substr(at + name.size()))};
      if (text.empty()) continue;
      const bool is_number = text.find_first_not_of("0123456789_.") == std::string::npos;
      const bool is_literal = is_number || text[0] == '"' || text[0] == '\'' || text == "True" ||
                              text == "False" || text == "None";
      std::erase_if(text, [&](char c) { return is_number ? c == '_' : c == '"' || c == '\''; });
      if (!is_literal || text == value) found.push_back({number, is_literal});
    }
  }
  return found;
}

}  // namespace gpuwhy
