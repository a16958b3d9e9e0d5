#pragma once

// The benchmark's referee. It times policies through the CUDA runtime alone, on a grid of its own,
// so that it shares no fault with the tuner.

#include <algorithm>
#include <array>
#include <cstring>
#include <ostream>
#include <set>

#include "l2_cases.hpp"

using gpuwhy::AccessProperty;
using gpuwhy::L2Policy;

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

inline std::size_t set_aside() {
  std::size_t bytes = 0;
  check(cudaDeviceGetLimit(&bytes, cudaLimitPersistingL2CacheSize));
  return bytes;
}

/// The place of the buffer that the policy's window is on, or else the number of buffers.
inline std::size_t buffer_of(const Workload& work, const L2Policy& policy) {
  std::size_t place = 0;
  while (place < work.buffers.size() && work.buffers[place].base_ptr != policy.window.base_ptr) {
    ++place;
  }
  return place;
}

class Referee {
 public:
  /// Every sample is also written to `log`, as a line of CSV.
  Referee(cudaStream_t stream, const Workload& work, std::string name, std::ostream& log)
      : stream_{stream}, work_{work}, name_{std::move(name)}, log_{log} {
    for (cudaEvent_t& event : events_) check(cudaEventCreate(&event));
    seconds({}, 100, "warm-up");
    run_s_ = seconds({}, 10, "warm-up");
  }
  Referee(const Referee&) = delete;
  ~Referee() {
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }

  static constexpr const char* log_header =
      "case,phase,buffer,num_bytes,hit_ratio,miss_prop,set_aside_bytes,lap_runs,"
      "lap0_ms,lap1_ms,lap2_ms,lap3_ms\n";

  double untouched_run_s() const { return run_s_; }

  /// Each policy's speed against the untouched work's, as the median over interleaved rounds.
  std::vector<double> gains(std::vector<L2Policy> policies, int rounds, double lap_s) {
    policies.emplace_back();
    std::vector<std::vector<double>> ratios(policies.size() - 1);
    for (int round = 0; round < rounds; ++round) {
      std::vector<double> times(policies.size());
      for (std::size_t turn = 0; turn < policies.size(); ++turn) {
        const std::size_t place = (round + (round % 2 ? turn : times.size() - turn)) % times.size();
        times[place] = seconds(policies[place], runs_in(lap_s), "re-time");
      }
      for (std::size_t place = 0; place < ratios.size(); ++place) {
        ratios[place].push_back(times.back() / times[place]);
      }
    }
    restore();
    std::vector<double> medians;
    for (const auto& of_policy : ratios) medians.push_back(median(of_policy));
    return medians;
  }

  /// Times every policy briefly, and the fastest again at length.
  L2Policy best_of(const std::vector<L2Policy>& policies) {
    constexpr std::size_t between_baselines = 16, finalists = 16;
    const int runs = std::max(2, runs_in(150e-6));
    std::vector<std::pair<double, std::size_t>> ranking;
    std::vector<double> baselines;
    for (std::size_t place = 0; place < policies.size(); ++place) {
      if (place % between_baselines == 0) baselines.push_back(seconds({}, runs, "sweep"));
      const std::size_t recent = std::min<std::size_t>(baselines.size(), 5);
      const double untouched = median({baselines.end() - recent, baselines.end()});
      ranking.emplace_back(seconds(policies[place], runs, "sweep") / untouched, place);
    }
    std::sort(ranking.begin(), ranking.end());
    std::vector<L2Policy> fastest;
    for (std::size_t place = 0; place < finalists; ++place) {
      fastest.push_back(policies[ranking[place].second]);
    }
    const std::vector<double> again = gains(fastest, 3, 2e-3);
    return fastest[std::max_element(again.begin(), again.end()) - again.begin()];
  }

  /// Every set-aside that the driver grants, alone and with each window of a grid.
  std::vector<L2Policy> all_policies(const gpuwhy::L2Limits& limits) {
    std::set<std::size_t> set_asides;
    for (std::size_t step = 0; step <= 32; ++step) {
      apply({.set_aside_bytes = limits.max_set_aside_bytes * step / 32});
      set_asides.insert(set_aside());
    }
    restore();
    std::vector<L2Policy> policies;
    for (const std::size_t bytes : set_asides) {
      policies.push_back({.set_aside_bytes = bytes});
      for (const gpuwhy::MemoryRange& buffer : work_.buffers) {
        for (const auto& window : all_windows(buffer, limits)) policies.push_back({window, bytes});
      }
    }
    return policies;
  }

 private:
  static std::vector<gpuwhy::AccessPolicyWindow> all_windows(const gpuwhy::MemoryRange& buffer,
                                                             const gpuwhy::L2Limits& limits) {
    const std::size_t widest = std::min(buffer.num_bytes, limits.max_window_bytes);
    std::set<std::size_t> extents{widest};
    for (const std::size_t sixteenths : {1, 2, 3, 4, 5, 6, 8, 12, 16}) {
      extents.insert(std::min(widest, limits.cache_bytes * sixteenths / 16));
    }
    std::vector<gpuwhy::AccessPolicyWindow> windows;
    for (const std::size_t extent : extents) {
      for (const float ratio : {0.0F, 0.25F, 0.5F, 0.75F, 1.0F}) {
        for (const auto miss : {AccessProperty::streaming, AccessProperty::normal}) {
          if (miss == AccessProperty::normal && (ratio == 0 || ratio == 1)) continue;
          windows.push_back({const_cast<void*>(buffer.base_ptr), extent, ratio,
                             AccessProperty::persisting, miss});
        }
      }
    }
    return windows;
  }

  int runs_in(double lap_s) const { return static_cast<int>(std::ceil(lap_s / run_s_)); }

  void apply(const L2Policy& policy) const {
    check(cudaCtxResetPersistingL2Cache());
    const std::size_t bytes = policy.set_aside_bytes.value_or(default_set_aside_);
    if (bytes != set_aside()) check(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, bytes));
    cudaStreamAttrValue value{};
    std::memcpy(&value.accessPolicyWindow, &policy.window, sizeof policy.window);
    check(cudaStreamSetAttribute(stream_, cudaStreamAttributeAccessPolicyWindow, &value));
  }

  void restore() const { apply({}); }

  /// The time of one run, over four laps of which the first only warms the cache.
  double seconds(const L2Policy& policy, int lap_runs, const char* phase) {
    apply(policy);
    for (cudaEvent_t event : events_) {
      for (int run = 0; run < lap_runs && event != events_[0]; ++run) work_.run();
      check(cudaEventRecord(event, stream_));
    }
    check(cudaStreamSynchronize(stream_));
    check(cudaGetLastError());
    log_ << name_ << ',' << phase << ',' << buffer_of(work_, policy) << ','
         << policy.window.num_bytes << ',' << policy.window.hit_ratio << ','
         << policy.window.miss_prop << ','
         << (policy.set_aside_bytes ? std::to_string(*policy.set_aside_bytes) : "") << ','
         << lap_runs;
    std::vector<double> timed_ms;
    for (std::size_t lap = 0; lap + 1 < events_.size(); ++lap) {
      float ms = 0;
      check(cudaEventElapsedTime(&ms, events_[lap], events_[lap + 1]));
      log_ << ',' << ms;
      if (lap > 0) timed_ms.push_back(ms);
    }
    log_ << '\n';
    return median(timed_ms) / 1000 / lap_runs;
  }

  cudaStream_t stream_;
  const Workload& work_;
  std::string name_;
  std::ostream& log_;
  std::size_t default_set_aside_ = set_aside();
  std::array<cudaEvent_t, 5> events_{};
  double run_s_ = 0;
};
