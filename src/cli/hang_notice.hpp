#pragma once

#include <optional>
#include <string>

namespace gpuwhy {

/// What to tell of a running job if, by its recording, it hangs.
std::optional<std::string> hang_notice(const std::string& recording, bool will_end_it);

}  // namespace gpuwhy
