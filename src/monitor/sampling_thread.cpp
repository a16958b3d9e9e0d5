#include "monitor/sampling_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <utility>

namespace gpuwhy {
namespace {

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_sampling_thread(std::function<void()> work) {
  const AllSignalsBlocked inherited;
  return std::thread{[work = std::move(work)] {
    ::pthread_setname_np(::pthread_self(), "gpuwhy-sample");
    work();
  }};
}

SampleClock::time_point next_due(SampleClock::time_point due, std::chrono::milliseconds interval,
                                 SampleClock::time_point now) {
  return now < due ? due : due + ((now - due) / interval + 1) * interval;
}

}  // namespace gpuwhy
