#pragma once

#include <optional>
#include <span>

#include "run/stacks/process_memory.hpp"

namespace gpuwhy {

/// At most `most` of them, nearest first, without those in `left_out` and all below those.
std::vector<pid_t> descendants_of(pid_t parent, std::span<const pid_t> left_out, std::size_t most);

/// How much higher `other` has loaded the binary that `process` has at `address`, if it has.
std::optional<Address> shift_of_binary(pid_t process, Address address, pid_t other);

}  // namespace gpuwhy
