// Times Monitor::count beside a counter behind a mutex, from one thread and from every core.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <gpuwhy/monitor.hpp>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

namespace {

template <class Count>
double nanoseconds_a_call(unsigned thread_count, const Count& count) {
  constexpr int calls = 200'000;
  std::vector<std::thread> threads(thread_count);
  const auto start = std::chrono::steady_clock::now();
  for (std::thread& thread : threads) {
    thread = std::thread{[&] {
      for (int i = 0; i < calls; ++i) count();
    }};
  }
  for (std::thread& thread : threads) thread.join();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

}  // namespace

int main() {
  gpuwhy::Monitor monitor;
  std::mutex mutex;
  std::uint64_t guarded = 0;
  const auto count = [&] { monitor.count(); };
  const auto count_under_mutex = [&] {
    const std::lock_guard lock{mutex};
    ++guarded;
  };
  for (const unsigned threads : {1U, std::max(2U, std::thread::hardware_concurrency())}) {
    // The best of many short, interleaved rounds, since other programs can only add time.
    double ours = std::numeric_limits<double>::max();
    double peer = ours;
    for (int round = 0; round < 50; ++round) {
      ours = std::min(ours, nanoseconds_a_call(threads, count));
      peer = std::min(peer, nanoseconds_a_call(threads, count_under_mutex));
    }
    std::printf("threads %u: count %.1f ns, mutex %.1f ns, ratio %.2f\n", threads, ours, peer,
                ours / peer);
  }
}
