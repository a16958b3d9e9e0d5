// The command line and the stopwatch that the CUDA examples share; the twin of step_timer.py.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

struct Arguments {
  bool fixed = false;
  int steps = 0;  ///< 0 for as many as fit in `seconds`.
  double seconds = 1.5;
};

inline Arguments parse_arguments(int count, char** words) {
  Arguments arguments;
  for (int i = 1; i < count; ++i) {
    const std::string_view flag = words[i];
    const double value = i + 1 < count ? std::atof(words[i + 1]) : 0;
    if (flag == "--fixed") {
      arguments.fixed = true;
    } else if (flag == "--steps" && value >= 1) {
      arguments.steps = std::atoi(words[++i]);
    } else if (flag == "--seconds" && value > 0) {
      arguments.seconds = std::atof(words[++i]);
    } else {
      std::fprintf(stderr, "usage: %s [--fixed] [--steps N | --seconds S]\n", words[0]);
      std::exit(2);
    }
  }
  return arguments;
}

class StepTimer {
 public:
  explicit StepTimer(const Arguments& arguments)
      : steps_{arguments.steps}, seconds_{arguments.seconds} {}

  /// Call before each step. Prints the mean step time when it returns false.
  bool running() {
    ++step_;
    if (step_ == -trial_steps) {
      lap();
    } else if (step_ == 0) {
      const int fitting = static_cast<int>(seconds_ * trial_steps / lap());
      if (steps_ == 0) steps_ = std::max(fitting, int{fewest_steps});
    } else if (step_ == steps_) {
      std::printf("step time: %.4f ms (mean of %d steps)\n", 1e3 * lap() / steps_, steps_);
      return false;
    }
    return true;
  }

 private:
  static constexpr int warm_up_steps = 3;
  static constexpr int trial_steps = 10;  ///< Further warm-up, which shows how many steps fit.
  static constexpr int fewest_steps = 15;

  double lap() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    const auto previous = mark_;
    mark_ = std::chrono::steady_clock::now();
    return std::chrono::duration<double>{mark_ - previous}.count();
  }

  int steps_;
  double seconds_;
  int step_ = -warm_up_steps - trial_steps - 1;
  std::chrono::steady_clock::time_point mark_;
};
