#pragma once

#include <cstdint>
#include <functional>
#include <utility>

// The driver tells CUPTI of each call through one function. cuptiFinalize frees the state of the
// other threads that are inside it, and they then corrupt the heap. This keeps them out.
namespace gpuwhy::cupti_entry {

/// Finds that function on the stack of a callback, and patches it. Only the first call does.
void guard(std::pair<std::uintptr_t, std::uintptr_t> cupti_addresses);
bool is_guarded();

/// Has other threads pass CUPTI by, waits for those inside, and calls `finalize`.
void run_alone(const std::function<void()>& finalize);

/// Call it before CUPTI is attached again.
void open();

}  // namespace gpuwhy::cupti_entry
