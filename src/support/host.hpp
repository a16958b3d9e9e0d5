#pragma once

#include <string>

namespace gpuwhy {

std::string host_name();

/// The time on this host's clock, in a short `format` of strftime's.
std::string local_time(const char* format);

}  // namespace gpuwhy
