#include "top/live.hpp"

#include <csignal>

#include "top/display.hpp"
#include "top/keys.hpp"
#include "top/watch.hpp"

namespace gpuwhy::top {
namespace {

volatile std::sig_atomic_t ending_signal = 0;

/// Puts off the signals that end the program until the terminal has been restored.
class DeferredEnding {
 public:
  DeferredEnding() {
    for (const int number : numbers) {
      const auto before = std::signal(number, [](int received) { ending_signal = received; });
      if (before == SIG_IGN) std::signal(number, SIG_IGN);
    }
  }
  DeferredEnding(const DeferredEnding&) = delete;
  DeferredEnding& operator=(const DeferredEnding&) = delete;
  ~DeferredEnding() {
    for (const int number : numbers) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    if (ending_signal != 0) std::raise(ending_signal);
  }

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
};

}  // namespace

std::optional<DriverState> run_live_view(const MetricsOptions& options, const ProcessQuery& query,
                                         const TextStyle& style, FindingLookup lookup) {
  const DeferredEnding deferred;
  const std::unique_ptr<Display> display = Display::open(style);
  if (!display) return std::nullopt;
  Watch watch{options, std::move(lookup)};
  View view{.query = query};
  Display::Events events{.needs_redraw = true};
  while (ending_signal == 0 && !events.closed) {
    // Keys act on the frame that the user was looking at, so they come before the update.
    for (const int pressed : events.keys) {
      if (!press(pressed, view, watch.frame())) return watch.frame().machine.devices.driver;
    }
    if (watch.update() || events.needs_redraw) {
      display->show(draw_screen(watch.frame(), view, display->size()));
    }
    events = display->wait(std::chrono::milliseconds{100});
  }
  return watch.frame().machine.devices.driver;
}

}  // namespace gpuwhy::top
