#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "model/samples.hpp"

namespace gpuwhy {

/// A thread that blocks every signal from its first moment, so the program's own threads get them.
std::thread start_sampling_thread(std::function<void()> work);

/// The first time after `now` in the series that starts at `due`: late samples are not made up for.
SampleClock::time_point next_due(SampleClock::time_point due, std::chrono::milliseconds interval,
                                 SampleClock::time_point now);

}  // namespace gpuwhy
