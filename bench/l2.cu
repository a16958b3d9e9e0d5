// l2 [--tunes N] [--scale FACTOR] [--log FILE] [CASE...]
// Compares the untouched work, the programming guide's rule, tune_l2 and an exhaustive sweep.
// Prints a Markdown table, and each tuning to stderr. Exits 1 if the tuner misses a target.
// The GPU should be otherwise idle.
//
//   nvcc -std=c++20 -O2 -arch=native -Iinclude bench/l2.cu -Lbuild/lib -lgpuwhy -o l2

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "l2_sweep.hpp"

constexpr double least_of_untouched = 0.99, least_of_sweep = 0.98, most_tuning_s = 2;

struct Case {
  std::string name;
  Workload (*make)(cudaStream_t, std::size_t cache_bytes);
};

const std::vector<Case> all_cases{{"gather", gather_case},
                                  {"embedding", embedding_case},
                                  {"cg", solver_case},
                                  {"stencil", stencil_case},
                                  {"stream", stream_case}};

struct Settings {
  std::vector<Case> cases;
  int tunes = 1;
  double scale = 1;  ///< Of every case's data.
  std::ofstream log;
};

double number_between(const std::string& flag, const char* text, double low, double high) {
  char* end = nullptr;
  const double value = std::strtod(text, &end);
  if (*end == '\0' && value >= low && value <= high) return value;
  std::ostringstream rule;
  rule << flag << " takes a number from " << low << " to " << high;
  throw gpuwhy::InputError{rule.str()};
}

Settings parse(char** words) {
  Settings settings;
  while (*++words != nullptr) {
    const std::string word = *words;
    const auto named = std::find_if(all_cases.begin(), all_cases.end(),
                                    [&](const Case& one) { return one.name == word; });
    if (named != all_cases.end()) {
      settings.cases.push_back(*named);
    } else if (word == "--tunes" && words[1] != nullptr) {
      settings.tunes = static_cast<int>(number_between(word, *++words, 1, 100));
    } else if (word == "--scale" && words[1] != nullptr) {
      settings.scale = number_between(word, *++words, 0.1, 8);
    } else if (word == "--log" && words[1] != nullptr) {
      settings.log.open(*++words);
      if (!settings.log) throw gpuwhy::InputError{std::string{"cannot write "} + *words};
      settings.log << Referee::log_header;
    } else {
      throw gpuwhy::InputError{
          "usage: l2 [--tunes N] [--scale FACTOR] [--log FILE] "
          "[gather|embedding|cg|stencil|stream]..."};
    }
  }
  if (settings.cases.empty()) settings.cases = all_cases;
  return settings;
}

/// Three quarters of the cache or the most allowed, and as much of the hot buffer as fits in that.
L2Policy guide_rule(const gpuwhy::MemoryRange& hot, const gpuwhy::L2Limits& limits) {
  const std::size_t bytes = std::min(limits.cache_bytes * 3 / 4, limits.max_set_aside_bytes);
  const std::size_t extent = std::min(hot.num_bytes, limits.max_window_bytes);
  return {{const_cast<void*>(hot.base_ptr), extent, std::min(1.0F, 1.0F * bytes / extent),
           AccessProperty::persisting, AccessProperty::streaming},
          bytes};
}

std::string describe(const Workload& work, const L2Policy& policy) {
  if (policy == L2Policy{}) return "no window helps";
  constexpr double mib = 1 << 20;
  const gpuwhy::AccessPolicyWindow& window = policy.window;
  char text[200] = "no window";
  if (window.num_bytes > 0) {
    std::snprintf(text, sizeof text, "%.1f MiB of %s: %.0f%% %s, rest %s", window.num_bytes / mib,
                  work.buffer_names[buffer_of(work, policy)].c_str(), 100 * window.hit_ratio,
                  window.hit_prop == AccessProperty::normal ? "normal" : "persisting",
                  window.miss_prop == AccessProperty::normal ? "normal" : "streaming");
  }
  const std::string of_window = text;
  std::snprintf(text, sizeof text, "; %.1f MiB set aside",
                policy.set_aside_bytes.value_or(set_aside()) / mib);
  return of_window + text;
}

/// Prints the case's row, for the worst of its tunings. False if that misses a target.
bool compare(const Case& one, cudaStream_t stream, Settings& settings) {
  const gpuwhy::L2Limits limits = gpuwhy::l2_limits(stream);
  const Workload work = one.make(stream, limits.cache_bytes * settings.scale);
  check(cudaDeviceSynchronize());
  Referee referee{stream, work, one.name, settings.log};

  std::vector<L2Policy> policies;
  double tuning_s = 0;
  for (int tune = 0; tune < settings.tunes; ++tune) {
    const auto start = std::chrono::steady_clock::now();
    const gpuwhy::L2Tuning tuning = gpuwhy::tune_l2(stream, work.buffers, work.run);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    tuning_s = std::max(tuning_s, taken.count());
    policies.push_back(tuning.policy);
    std::cerr << one.name << ", " << taken.count() << " s: " << tuning << '\n';
  }
  const std::vector<L2Policy> grid = referee.all_policies(limits);
  policies.push_back(referee.best_of(grid));
  std::cerr << "the best of the sweep: " << describe(work, policies.back()) << '\n';
  policies.push_back(guide_rule(work.buffers[0], limits));

  const std::vector<double> gains = referee.gains(policies, 9, 5e-3);
  const auto worst = std::min_element(gains.begin(), gains.begin() + settings.tunes);
  const double sweep = gains[settings.tunes];
  const bool met =
      *worst >= least_of_untouched && *worst >= least_of_sweep * sweep && tuning_s < most_tuning_s;
  std::printf("| %s | %.0f µs | %.3f | %.3f | %.3f (%zu) | %.3f | %.2f s | %s | %s |\n",
              one.name.c_str(), referee.untouched_run_s() * 1e6, gains.back(), *worst, sweep,
              grid.size(), *worst / sweep, tuning_s, met ? "met" : "MISSED",
              describe(work, policies[worst - gains.begin()]).c_str());
  std::fflush(stdout);
  return met;
}

int main(int, char** words) try {
  Settings settings = parse(words);
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, 0));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  if (const auto support = gpuwhy::l2_limits(stream).support; support != gpuwhy::L2Support::full) {
    std::cerr << "l2: " << support << '\n';
    return 2;
  }
  std::printf(
      "%s\n\n| Case | Untouched run | Guide's rule | Tuner | Sweep (policies) | Tuner / sweep "
      "| Tuning | Targets | Tuner's policy |\n|---|---|---|---|---|---|---|---|---|\n",
      card.name);
  bool met = true;
  for (const Case& one : settings.cases) met &= compare(one, stream, settings);
  return met ? 0 : 1;
} catch (const gpuwhy::Error& error) {
  std::cerr << "l2: " << error.what() << '\n';
  return 2;
}
