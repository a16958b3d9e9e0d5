#include "support/kernel_title.hpp"

#include <algorithm>
#include <cctype>

namespace gpuwhy {
namespace {

bool is_in_identifier(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The length of the name for an anonymous namespace that `text` starts with, or 0.
std::size_t anonymous_length(std::string_view text) {
  for (const std::string_view name : {"(anonymous namespace)::", "<unnamed>::"}) {
    if (text.starts_with(name)) return name.size();
  }
  return 0;
}

/// A kernel returns void, but may say so with enable_if. Demanglers print its condition with bare
/// `<` and `>`, so its end is found by what follows it, not by counting brackets.
std::string_view without_return_type(std::string_view name) {
  if (name.starts_with("void ")) return name.substr(5);
  const bool is_decltype = name.starts_with("decltype");
  if (!is_decltype && name.find('<') >= name.find('(')) return name;
  for (std::size_t space = name.find(' '); space != name.npos; space = name.find(' ', space + 1)) {
    const std::string_view before = name.substr(0, space);
    const std::string_view after = name.substr(space + 1);
    const bool ends_type = before.ends_with("::type") || before.ends_with("::Type") ||
                           (before.ends_with('>') && !before.ends_with(" >")) ||
                           (is_decltype && before.ends_with(')'));
    const bool starts_name = anonymous_length(after) > 0 ||
                             (!after.empty() && is_in_identifier(after.front()) &&
                              !after.starts_with("const") && !after.starts_with("volatile"));
    if (ends_type && starts_name) return after;
  }
  return name;
}

}  // namespace

std::string kernel_title(std::string_view name) {
  std::string_view rest = without_return_type(name);
  std::string title;
  int angles = 0;
  int parentheses = 0;
  while (!rest.empty()) {
    const char next = rest.front();
    if (const std::size_t length = anonymous_length(rest); length > 0) {
      rest.remove_prefix(length);
    } else if (rest.starts_with("::")) {
      rest.remove_prefix(2);
      while (!title.empty() && is_in_identifier(title.back())) title.pop_back();
    } else if (next == '(' && angles <= 0) {
      break;
    } else {
      parentheses += static_cast<int>(next == '(') - static_cast<int>(next == ')');
      // In parentheses, and as in "(4)<(8)", these compare.
      const bool compares = parentheses > 0 || (next == '<' && title.ends_with(')'));
      if (!compares) angles += static_cast<int>(next == '<') - static_cast<int>(next == '>');
      title += next;
      rest.remove_prefix(1);
    }
  }
  return title.empty() ? std::string{name} : title;
}

std::string_view kernel_function(std::string_view name) {
  name = without_return_type(name);
  std::size_t end = 0;
  while (end < name.size()) {
    const std::size_t anonymous = anonymous_length(name.substr(end));
    if (anonymous == 0 && (name[end] == '<' || name[end] == '(')) break;
    end += std::max<std::size_t>(anonymous, 1);
  }
  return name.substr(0, end);
}

}  // namespace gpuwhy
