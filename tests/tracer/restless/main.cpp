// The tracer with a schedule that switches every few launches. Prints the count at exit.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "tracer/guest.hpp"
#include "tracer/tracer.hpp"

namespace gpuwhy {
namespace {

std::atomic<unsigned long> switches = 0;

class RestlessSchedule final : public Schedule {
 public:
  Trigger review(const Moment&, const RecentWork&) override { return next_; }

  Trigger switched(bool, const Moment& now) override {
    ++switches;
    return next_ = {now.launches + 1 + random_() % 5};
  }

 private:
  std::minstd_rand random_{1};
  Trigger next_{1};
};

}  // namespace
}  // namespace gpuwhy

extern "C" int InitializeInjection() {
  using namespace gpuwhy;
  std::atexit([] { std::fprintf(stderr, "%lu switches\n", switches.load()); });
  shielded([] { Tracer::attach(std::make_unique<RestlessSchedule>()); });
  return 1;
}

extern "C" int InitializeInjectionNvtx2(void*) { return 0; }
