#include "support/locale.hpp"

#include <langinfo.h>

#include <clocale>

#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

/// Nothing for a locale that is not installed.
std::optional<bool> is_utf8_locale(const std::string& name) {
  const locale_t locale = ::newlocale(LC_CTYPE_MASK, name.c_str(), nullptr);
  if (locale == nullptr) return std::nullopt;
  const bool is_utf8 = std::string_view{::nl_langinfo_l(CODESET, locale)} == "UTF-8";
  ::freelocale(locale);
  return is_utf8;
}

std::optional<std::string> find_utf8_locale() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    std::string name{environment_value(variable)};
    if (name.empty()) continue;
    if (const std::optional<bool> is_utf8 = is_utf8_locale(name)) {
      return *is_utf8 ? std::optional{name} : std::nullopt;
    }
    name = lower_case(name);
    if (!contains(name, "utf-8") && !contains(name, "utf8")) return std::nullopt;
    break;
  }
  // A container names no locale, and ssh one that is not installed, on terminals that show UTF-8.
  for (const char* name : {"C.UTF-8", "en_US.UTF-8"}) {
    if (is_utf8_locale(name).value_or(false)) return name;
  }
  return std::nullopt;
}

}  // namespace

const std::optional<std::string>& utf8_locale() {
  static const std::optional<std::string> name = find_utf8_locale();
  return name;
}

}  // namespace gpuwhy
