#include "run/memory/tensor_watch.hpp"

#include <fmt/format.h>

#include <set>

#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

using SharedPage = wire::SamplingPage;

/// The time between counts grows with the job's age, so that a short job has a few.
constexpr Nanos first_count_interval = second / 2;
constexpr Nanos longest_count_interval = 30 * second;
/// Counting takes at most this part of a core.
constexpr Nanos interval_per_counting_time = 50;
/// A leak is named from two counts, and may fill the GPU between two regular ones.
constexpr double growth_between_counts = 1.1;
constexpr std::size_t most_waiting_counts = 1 << 12;

bool has_loaded_pytorch(pid_t process) {
  constexpr std::size_t most_bytes = 16 << 20;
  return contains(read_file(fmt::format("/proc/{}/maps", process), most_bytes).value_or(""),
                  "/libtorch_python");
}

}  // namespace

TensorWatch::TensorWatch(pid_t process, wire::SamplingPage& page)
    : process_{process}, page_{page}, memory_{process} {
  page_.tensor_count.store(SharedPage::count_offered);
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const Unreadable&) {
      // The process has ended.
    }
    page_.tensor_count.store(SharedPage::count_not_offered);
  }};
}

TensorWatch::~TensorWatch() { stop(); }

void TensorWatch::stop() {
  thread_.request_stop();
  page_.tensor_count.change(SharedPage::count_offered, SharedPage::count_not_offered);
  thread_ = {};
}

void TensorWatch::follow(const MemoryEvent& event) {
  if (event.kind != MemoryKind::device) return;
  held_bytes_ =
      event.released ? held_bytes_ - std::min(held_bytes_, event.bytes) : held_bytes_ + event.bytes;
  if (double(held_bytes_) <= growth_between_counts * double(last_level_)) return;
  last_level_ = held_bytes_;
  has_grown_ = true;
}

void TensorWatch::run(const std::stop_token& stop) {
  const wire::Interpreter interpreter = page_.interpreter;
  const CPythonLayout* layout = layout_of(interpreter);
  if (layout == nullptr) return;
  PythonReader reader{memory_, *layout, interpreter};
  bool has_pytorch = false;
  const Nanos started = wire::now();
  Nanos earliest = started + first_count_interval;
  for (Nanos due = earliest; !stop.stop_requested();) {
    if (has_grown_.exchange(false)) due = earliest;
    // The job can write to the page, and so hide a request to stop from this wait.
    const std::uint32_t state = page_.tensor_count.wait_for_change(
        SharedPage::count_offered, std::min(due, wire::now() + second));
    if (state != SharedPage::count_offered && state != SharedPage::count_wanted) return;
    const Nanos began = wire::now();
    if (state == SharedPage::count_offered && began < due) continue;
    has_pytorch = has_pytorch || has_loaded_pytorch(process_);
    if (has_pytorch) count(reader, *layout);
    page_.tensor_count.change(state, SharedPage::count_offered);
    if (began < due) continue;
    const Nanos interval = std::min(began - started + first_count_interval, longest_count_interval);
    earliest =
        began + std::max(first_count_interval, (wire::now() - began) * interval_per_counting_time);
    due = std::max(earliest, began + interval);
  }
}

void TensorWatch::count(PythonReader& reader, const CPythonLayout& layout) try {
  const Nanos began = wire::now();
  const std::vector<PythonReader::ThreadState> threads = reader.threads();
  std::vector<PythonStack> stacks;
  std::set<ThreadId> seen;
  for (const PythonReader::ThreadState& thread : threads) {
    if (seen.insert(thread.id).second) stacks.push_back(reader.sample(threads, thread.id));
  }
  // A thread that waits for the count does so for only a little longer.
  const Nanos deadline = began + SharedPage::longest_count * 4 / 5;
  std::vector<CountedTensors> found = count_tensors(memory_, layout, stacks, deadline);
  const std::lock_guard lock{mutex_};
  if (counted_.size() > most_waiting_counts) return;
  for (CountedTensors& each : found) {
    each.row.start = began;
    counted_.push_back(std::move(each));
  }
} catch (const Unreadable& failure) {
  if (failure.error == ESRCH) throw;
}

std::vector<CountedTensors> TensorWatch::take() {
  const std::lock_guard lock{mutex_};
  return std::exchange(counted_, {});
}

}  // namespace gpuwhy
