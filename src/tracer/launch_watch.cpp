#include "tracer/launch_watch.hpp"

#include <cstdlib>

#include "tracer/guest.hpp"
#include "tracer/hooks/hook_arguments.hpp"

namespace gpuwhy {
namespace {

thread_local Correlation watched_call = 0;

/// The kernel or graph, or 0 for any other call.
std::uintptr_t subject_of(const HookedCall& call) {
  const void* what = launched_function(call);
  if (what == nullptr) what = launched_graph(call);
  return reinterpret_cast<std::uintptr_t>(what);
}

}  // namespace

void LaunchWatch::start(Channel& channel, PythonLink* python, wire::LaunchTotals& totals,
                        const wire::Progress& progress) {
  static const pid_t owner = ::getpid();
  static const auto* driver = new SharedLibrary{"libcuda.so.1"};
  static auto* watch = new LaunchWatch{channel, python, totals, progress};
  watch->stacks_.pause(true);
  watch->rhythm_.set_timing(true);
  if (!hook_driver(*driver, *watch)) return;
  watch->stacks_.start();
  start_guest_thread("gpuwhy-flush", [] {
    while (!watch->channel_.broken()) {
      std::this_thread::sleep_for(std::chrono::nanoseconds{wire::sending_period});
      watch->send();
    }
    watch->stacks_.stop();
  });
  std::atexit([] {
    if (::getpid() == owner) shielded([] { watch->send(); });
  });
}

bool LaunchWatch::enter(const HookedCall& call) noexcept {
  ++threads_in_cuda_;
  watched_call = ++last_call_;
  const std::uintptr_t what = subject_of(call);
  shielded([&] {
    stacks_.on_call(what != 0 ? CallKind::launch : CallKind::other, what, 0, watched_call);
  });
  return true;
}

void LaunchWatch::leave(const HookedCall& call) noexcept {
  stacks_.mark_call(watched_call, false);
  const std::uintptr_t what = subject_of(call);
  if (what != 0 && call.result == CUDA_SUCCESS) rhythm_.add(what);
  --threads_in_cuda_;
}

void LaunchWatch::send() {
  const std::lock_guard lock{sending_};
  stacks_.send(channel_);
  if (const std::vector<LoggedStep> steps = rhythm_.harvest_steps(); !steps.empty())
    channel_.offer(wire::rows_of<LoggedStep>, bytes_of<LoggedStep>(steps));
  progress_.counts_without_trace = 1;
  progress_.sent = wire::now();
  progress_.launches = rhythm_.launches();
  progress_.threads_in_cuda = threads_in_cuda_;
  channel_.offer(wire::Type::progress, bytes_of_one(progress_));
}

}  // namespace gpuwhy
