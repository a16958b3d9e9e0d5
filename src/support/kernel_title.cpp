#include "support/kernel_title.hpp"

#include <cctype>

namespace gpuwhy {

std::string kernel_title(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string_view rest = name.substr(name.starts_with("void ") ? 5 : 0);
  std::string title;
  int depth = 0;
  while (!rest.empty()) {
    if (rest.starts_with(anonymous)) {
      rest.remove_prefix(anonymous.size());
    } else if (rest.starts_with("::")) {
      rest.remove_prefix(2);
      while (!title.empty() &&
             (std::isalnum(static_cast<unsigned char>(title.back())) || title.back() == '_')) {
        title.pop_back();
      }
    } else if (rest.front() == '(' && depth == 0) {
      break;
    } else {
      depth += static_cast<int>(rest.front() == '<') - static_cast<int>(rest.front() == '>');
      title += rest.front();
      rest.remove_prefix(1);
    }
  }
  return title.empty() ? std::string{name} : title;
}

}  // namespace gpuwhy
