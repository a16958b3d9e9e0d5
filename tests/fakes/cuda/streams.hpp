#pragma once

#include "driver.hpp"

// The fake driver's parts, for each other.
namespace fake_cuda {

/// The calling thread's stream. Null for the default one.
CUstream current_stream();
/// The same, for a function without a per-thread twin here.
CUstream launch_stream();

/// Gives `work` its stream and times, behind what that stream holds. False if it is captured.
bool enqueue(Work& work, int microseconds);

void submit(Work work, int microseconds);
void report(const Work& work);
std::uint32_t current_device_number();

/// Returns when the calling thread's stream is idle, or all streams of its device.
void wait_for_stream();
void wait_for_device();

/// Writes the bytes of the downloads that have ended. Only a wait does so.
void deliver_downloads();

}  // namespace fake_cuda
