// Does what `gpuwhy run` does with a job's records, on a simulated clock, for bench/week.py. After
// each seventh of the time it prints a line, and waits for one. After the last it reports.
// Usage: long_run SOURCE SECONDS OUTPUT [MAX_BYTES]
#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <iostream>

#include "cli/report_output.hpp"
#include "copy_catalog.hpp"
#include "recording/open.hpp"
#include "repeated_steps.hpp"
#include "run/recording_file.hpp"
#include "run/status_socket.hpp"

namespace gpuwhy {
namespace {

void simulate_run(const EventSource& source, Nanos length, const std::string& path,
                  std::optional<std::uint64_t> max_bytes) {
  RecordingFile file{path, {}};
  WriterOptions options{.keeps_quick_copy = true};
  if (max_bytes) options.bound = file.bound_to(*max_bytes);
  RecordingWriter writer{file.claim(), source.catalog().run, options};
  copy_catalog(source.catalog(), writer);
  std::atomic<Nanos> now = 0;
  const StatusServer server{[&](bool) { return JobSnapshot{writer.quick_copy(), now}; }};

  RepeatedSteps steps{source};
  steps.before.write(writer);
  now = steps.time.start;
  std::uintmax_t largest = 0;
  for (int part = 1; part <= 7; ++part) {
    // As in a real run, each second is flushed.
    for (; now < length / 7 * part; now += second) {
      for (; steps.time.end < now + second; steps.advance())
        steps.steady.write(writer, {now, now + second});
      steps.steady.write(writer, {now, now + second});
      for (ProcessId id = 0; const ProcessInfo& real : source.catalog().processes)
        writer.update_process(id++, {real.pid, real.name, real.rank, real.cupti, now + second});
      writer.flush();
      largest = std::max(largest, std::filesystem::file_size(path));
    }
    std::cout << largest << ' '
              << std::filesystem::file_size(JobSnapshot{writer.quick_copy()}.path()) << '\n'
              << std::flush;
    std::string go_on;
    std::getline(std::cin, go_on);
  }
  writer.finish({.wall = now});
  if (const auto failure = writer.failure()) throw std::runtime_error{*failure};
  const JobSnapshot copy{writer.quick_copy()};
  report_on_run(path, writer.is_slow_to_report_on() ? copy.path() : path, {});
}

}  // namespace
}  // namespace gpuwhy

int main(int count, char** arguments) try {
  if (count != 4 && count != 5)
    throw std::runtime_error{"usage: long_run SOURCE SECONDS OUTPUT [MAX_BYTES]"};
  gpuwhy::simulate_run(*gpuwhy::open_events(arguments[1]),
                       std::stoll(arguments[2]) * gpuwhy::second, arguments[3],
                       count == 5 ? std::optional{std::stoull(arguments[4])} : std::nullopt);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "long_run: %s\n", error.what());
  return 2;
}
