#pragma once

#include <algorithm>
#include <deque>
#include <future>

namespace gpuwhy {

/// Calls `use(i, make(i))` for each i below `count` in order, on this thread, while up to `at_once`
/// calls of `make` run on others. So the result does not depend on which is ready first.
void use_in_order(std::size_t count, std::size_t at_once, const auto& make, const auto& use) {
  // At the limit of threads, this one does the work.
  const std::launch policy =
      at_once > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::deque<std::future<decltype(make(count))>> begun;
  for (std::size_t next = 0; next < count; ++next) {
    while (begun.size() < std::min(at_once, count - next))
      begun.push_back(std::async(policy, make, next + begun.size()));
    use(next, begun.front().get());
    begun.pop_front();
  }
}

}  // namespace gpuwhy
