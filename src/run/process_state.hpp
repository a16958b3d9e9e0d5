#pragma once

#include <sys/types.h>

#include <string>

namespace gpuwhy {

/// Whether a signal has stopped the process, or its cgroup is frozen. `root` holds proc/ and sys/.
bool is_suspended(pid_t process, const std::string& root = "");

}  // namespace gpuwhy
