#pragma once

#include <optional>
#include <string>

namespace gpuwhy {

/// The name of an installed UTF-8 locale, if the user's terminal takes Unicode. Sets no locale.
const std::optional<std::string>& utf8_locale();

}  // namespace gpuwhy
