#include "support/host.hpp"

#include <sys/utsname.h>

#include <array>
#include <ctime>

namespace gpuwhy {

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::string local_time(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  ::localtime_r(&now, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), format, &parts);
  return text.data();
}

}  // namespace gpuwhy
