#include "tracer/stacks/crash_hook.hpp"

#include <csignal>

#include "tracer/guest.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos longest_hold_of_a_crash = 500 * millisecond;

wire::SamplingPage* crash_page = nullptr;
pid_t crash_page_owner = 0;

void on_crash(int signal, siginfo_t* /*origin*/, void* /*context*/) {
  wire::SamplingPage& page = *crash_page;
  // The child of a fork inherits the handler and the page.
  if (::getpid() == crash_page_owner && page.verdict == wire::SamplingPage::readable) {
    if (ThreadId none = 0; page.crashed_thread.compare_exchange_strong(none, this_thread_id())) {
      page.crash_signal.change(0, static_cast<std::uint32_t>(signal));
    }
    page.is_crash_read.wait_for_change(0, wire::now() + longest_hold_of_a_crash);
  }
  // It is blocked until we return, so a core dump shows the place of the fault.
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

}  // namespace

void report_crashes(wire::SamplingPage& page) {
  crash_page = &page;
  crash_page_owner = ::getpid();
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace gpuwhy
