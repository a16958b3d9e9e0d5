#include <gtest/gtest.h>

#include <random>

#include "analysis/host/sample_list.hpp"

namespace gpuwhy {
namespace {

TEST(SampleList, AnswersAsIfItRememberedNoEarlierQuestion) {
  std::mt19937 random{1};
  const auto below = [&random](Nanos limit) { return static_cast<Nanos>(random() % limit); };
  SampleList list;
  std::vector<StackSample> all;
  for (Nanos now = 100; now < 20'000; now += below(30)) {
    list.add(all.emplace_back(StackSample{now - below(12), now}));
    for (int question = 0; question < 10; ++question) {
      const Nanos start = now + 10 - below(question == 0 ? now : 60);
      const Interval time{start, start + below(15)};
      std::vector<StackSample> expected;
      for (const StackSample& sample : all) {
        const bool is_later = sample.end > time.end;
        const bool was_held_up = time.end - sample.start > (sample.end - sample.start) / 2;
        if (is_later ? was_held_up : sample.end >= time.start) expected.push_back(sample);
        if (is_later) break;
      }
      ASSERT_TRUE(std::ranges::equal(list.during(time), expected)) << now << " " << start;
    }
  }
}

}  // namespace
}  // namespace gpuwhy
