#include "tracer/stacks/python_link.hpp"

#include <algorithm>
#include <optional>

#include "tracer/guest.hpp"
#include "tracer/stacks/crash_hook.hpp"
#include "vendor/cpython.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos longest_wait_for_verdict = 200 * millisecond;

std::optional<wire::Interpreter> find_interpreter() try {
  const CPython python;
  if (python.is_initialized() == 0) return std::nullopt;
  wire::Interpreter found{.runtime = reinterpret_cast<std::uintptr_t>(python.runtime),
                          .code_type = reinterpret_cast<std::uintptr_t>(python.code_type),
                          .environment = reinterpret_cast<std::uintptr_t>(&environ)};
  std::string_view{python.version()}.copy(found.version.data(), found.version.size());
  return found;
} catch (const DriverError&) {
  return std::nullopt;
}

}  // namespace

PythonLink* PythonLink::open(wire::SharedMemory& shared) {
  const std::optional<wire::Interpreter> interpreter = find_interpreter();
  if (!interpreter) return nullptr;
  shared.sampling.interpreter = *interpreter;
  return new PythonLink{shared};
}

void PythonLink::wait_for_verdict() {
  page_.verdict.wait_for_change(wire::SamplingPage::undecided,
                                wire::now() + longest_wait_for_verdict);
  if (is_sampled()) report_crashes(page_);
}

void PythonLink::wait_for_tensor_count() {
  using Page = wire::SamplingPage;
  if (!page_.tensor_count.change(Page::count_offered, Page::count_wanted)) return;
  page_.tensor_count.wait_for_change(Page::count_wanted, wire::now() + Page::longest_count);
}

void PythonLink::watch_this_thread() {
  const ThreadId thread = this_thread_id();
  if (is_main_thread()) {
    page_.main_thread = thread;
  } else if (std::ranges::count(page_.threads, thread, [](auto& id) { return id.load(); }) == 0) {
    page_.threads[watched_count_++ % page_.threads.size()] = thread;
  }
}

bool PythonLink::sample_call(Correlation correlation, Nanos longest_hold, bool has_failed) {
  const std::unique_lock lock{asking_, std::try_to_lock};
  if (!lock) return false;
  const Nanos asked = wire::now();
  page_.asked = asked;
  page_.has_call_failed = has_failed ? 1 : 0;
  page_.correlation = correlation;
  page_.asking_thread = this_thread_id();
  const std::uint32_t request = page_.request | 1;
  page_.request.change(request - 1, request);
  page_.request.wait_for_change(request, asked + longest_hold);
  return !page_.request.change(request, request + 1);
}

}  // namespace gpuwhy
