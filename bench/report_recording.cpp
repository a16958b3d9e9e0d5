// Writes a long recording by repeating the steps of a real one, for bench/report.py.
// Usage: report_recording SOURCE OPERATIONS OUTPUT [SECONDS]
#include <fcntl.h>
#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "copy_catalog.hpp"
#include "recording/open.hpp"
#include "repeated_steps.hpp"

namespace gpuwhy {
namespace {

/// Until there are `operations`, or for `seconds`, whichever comes first.
void repeat_steps(const EventSource& source, std::uint64_t operations, double seconds,
                  const char* path) {
  RecordingWriter writer{FileDescriptor{::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644)},
                         source.catalog().run};
  copy_catalog(source.catalog(), writer);
  RepeatedSteps steps{source};
  steps.before.write(writer);
  for (std::uint64_t done = steps.before.ops().size();
       done < operations && to_seconds(steps.time.start) < seconds;
       done += steps.steady.ops().size()) {
    steps.steady.write(writer);
    steps.advance();
  }
  writer.finish({.wall = steps.time.start});
  if (const auto failure = writer.failure()) throw std::runtime_error{*failure};
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) try {
  if (count != 4 && count != 5)
    throw std::runtime_error{"usage: report_recording SOURCE OPERATIONS OUTPUT [SECONDS]"};
  gpuwhy::repeat_steps(*gpuwhy::open_events(arguments[1]), std::stoull(arguments[2]),
                       count == 5 ? std::stod(arguments[4]) : HUGE_VAL, arguments[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "report_recording: %s\n", error.what());
  return 2;
}
