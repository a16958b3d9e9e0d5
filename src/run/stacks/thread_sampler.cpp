#include "run/stacks/thread_sampler.hpp"

#include <algorithm>

#include "model/catalog.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos dense_interval = 5 * millisecond;
constexpr Nanos sparse_interval = 100 * millisecond;
/// Many deep stacks are sampled less often, so that reading takes at most this part of a core.
constexpr Nanos interval_per_reading_time = 20;
/// Between windows, a pause gets this many samples each time that its length doubles, or so.
constexpr Nanos samples_per_pause_length = 16;

/// While no CUDA call begins or ends, the other threads are sampled too, in case it is a hang.
constexpr Nanos all_threads_interval = 2 * second;

constexpr std::size_t max_cache_folders = 256;
constexpr std::string_view cache_folder_variables[]{
    "TORCHINDUCTOR_CACHE_DIR=", "TRITON_CACHE_DIR=",        "TRITON_DUMP_DIR=",
    "VLLM_CACHE_ROOT=",         "SGLANG_CACHE_DIR=",        "TILELANG_CACHE_DIR=",
    "CUPY_CACHE_DIR=",          "UNSLOTH_COMPILE_LOCATION="};

/// Stands for the collector, which has no frame of its own.
PythonFrame collector_frame() {
  static const auto code = std::make_shared<const PythonCode>(
      PythonCode{.file = std::string{collector_file}, .name = "gc", .lines{0, "", 1}});
  return {code, 1};
}

}  // namespace

ThreadSampler::ThreadSampler(pid_t process, const CPythonLayout& layout,
                             const wire::Interpreter& interpreter, wire::SharedMemory& shared)
    : shared_{shared},
      memory_{process},
      reader_{memory_, layout, interpreter},
      modules_{memory_, layout},
      setting_reader_{memory_, layout} {
  memory_.bytes(interpreter.runtime, 1);
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

void ThreadSampler::run(const std::stop_token& stop) {
  std::uint32_t seen = 0;
  Nanos due = 0;
  while (!stop.stop_requested()) {
    const std::uint32_t request = page_.request.wait_for_change(seen, due);
    const Nanos woke = wire::now();
    try {
      if (std::exchange(seen, request) != request && request % 2 == 1) {
        serve(request);
      } else if (woke >= due) {
        due = woke + random_interval(dense_interval);
        if (page_.crash_signal != 0 && page_.is_crash_read == 0) read_crash();
        tick(woke);
      }
    } catch (const Unreadable& failure) {
      if (failure.error == ESRCH) return;
    }
  }
}

void ThreadSampler::tick(Nanos now) {
  const std::uint32_t call = shared_.last_call();
  const bool has_moved = std::exchange(last_call_, call) != call;
  if (has_moved || next_look_at_all_ == 0) next_look_at_all_ = now + all_threads_interval;
  const bool uses_cuda = has_moved || call % 2 == 1;
  if (uses_cuda) last_in_cuda_ = now;
  // After a longer silence, this thread was itself stopped.
  const Nanos elapsed = std::min(now - std::exchange(last_tick_, now), sparse_interval);
  if (page_.is_between_windows == 0) {
    // A trace window is sampled evenly, since the analysis shares its time among the samples.
    if (now >= rest_until_) sample_watched_threads({});
    return;
  }
  Nanos& unsampled = uses_cuda ? unsampled_work_ : unsampled_pause_;
  unsampled += elapsed;
  const Nanos interval =
      uses_cuda ? sparse_interval
                : std::min((now - last_in_cuda_) / samples_per_pause_length, sparse_interval);
  if (unsampled < interval || now < rest_until_) return;
  const auto weight_us = static_cast<std::uint32_t>(std::exchange(unsampled, 0) / microsecond);
  sample_watched_threads({.in_pause = !uses_cuda, .weight_us = std::max(weight_us, 1U)});
}

void ThreadSampler::sample_watched_threads(StackSample sample) {
  const Nanos began = wire::read_clock(CLOCK_THREAD_CPUTIME_ID);
  const std::uint64_t known_code = reader_.new_code_count();
  const std::vector<PythonReader::ThreadState> states = reader_.threads();
  // It may never call CUDA itself, as in a server.
  const ThreadId main_thread =
      page_.main_thread != 0 || states.empty() ? page_.main_thread.load() : states.back().id;
  std::set<ThreadId> threads{page_.threads.begin(), page_.threads.end()};
  threads.insert(main_thread);
  if (last_tick_ >= next_look_at_all_) {
    for (const PythonReader::ThreadState& state : states) threads.insert(state.id);
    next_look_at_all_ = last_tick_ + all_threads_interval;
  }
  threads.erase(0);
  for (const ThreadId thread : threads) {
    sample.start = sample.end = wire::now();
    sample.thread = thread;
    sample.main_thread = thread == main_thread;
    PythonStack stack = reader_.sample(states, thread);
    // A setting is matched with samples by its callers, so it needs these frames too.
    modules_.add_frames(stack, sample.start);
    read_settings(stack, sample.start);
    if (reader_.is_collecting() && !stack.empty()) stack.insert(stack.begin(), collector_frame());
    look_for_cache_folders();
    samples_.add(sample, std::move(stack));
  }
  const Nanos spent = wire::read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
  if (reader_.new_code_count() == known_code) {
    rest_until_ = wire::now() + std::min(spent * interval_per_reading_time, sparse_interval);
  }
}

void ThreadSampler::read_crash() {
  const std::vector<PythonReader::ThreadState> states = reader_.threads();
  PythonStack stack = reader_.describe(reader_.frames_of(states, page_.crashed_thread));
  const Crash crash{.start = wire::now(),
                    .signal = static_cast<std::uint8_t>(page_.crash_signal),
                    .in_python_thread = !stack.empty()};
  if (stack.empty() && !states.empty()) stack = reader_.sample(states, states.back().id);
  crashes_.add(crash, std::move(stack));
  page_.is_crash_read.change(0, 1);
}

void ThreadSampler::serve(std::uint32_t request) {
  StackSample sample{
      .start = page_.asked, .correlation = page_.correlation, .thread = page_.asking_thread};
  sample.main_thread = sample.thread == page_.main_thread;
  const std::vector<PythonReader::ThreadState> states = reader_.threads();
  const std::vector<PythonReader::RawFrame> frames = reader_.frames_of(states, sample.thread);
  // A thread that runs no Python, such as PyTorch's autograd thread, works for the main thread.
  PythonStack stack = frames.empty() ? reader_.sample(states, page_.main_thread) : PythonStack{};
  sample.end = wire::now();
  const auto read_code = [&] {
    if (!frames.empty()) stack = reader_.describe(frames);
    modules_.add_frames(stack, sample.end);
    look_for_cache_folders();
  };
  const bool may_end_next = page_.has_call_failed != 0;
  if (may_end_next) read_code();
  if (!page_.request.change(request, request + 1)) return;
  if (!may_end_next) {
    read_code();
    // The clock seldom finds a host that runs ahead of its GPU in a short function.
    read_settings(stack, sample.end);
  }
  samples_.add(sample, std::move(stack));
}

void ThreadSampler::read_settings(const PythonStack& stack, Nanos now) {
  for (const SeenSetting& seen : setting_reader_.read(stack, now))
    settings_.add(seen, {stack.begin() + std::ptrdiff_t(seen.frame), stack.end()});
}

void ThreadSampler::look_for_cache_folders() {
  // vLLM and Inductor set the variables as they go, before they run the code.
  if (std::exchange(code_count_at_last_look_, reader_.new_code_count()) !=
      reader_.new_code_count()) {
    for (const std::string& variable : reader_.environment()) {
      for (const std::string_view name : cache_folder_variables) {
        if (!variable.starts_with(name) || cache_folders_.size() == max_cache_folders) continue;
        const auto [folder, is_new] = cache_folders_.insert(variable.substr(name.size()));
        const std::lock_guard lock{mutex_};
        if (is_new) new_cache_folders_.push_back(*folder);
      }
    }
  }
}

std::vector<std::string> ThreadSampler::take_cache_folders() {
  const std::lock_guard lock{mutex_};
  return std::exchange(new_cache_folders_, {});
}

}  // namespace gpuwhy
