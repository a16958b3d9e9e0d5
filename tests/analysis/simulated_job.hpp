#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/analysis.hpp"
#include "model/memory_source.hpp"

namespace gpuwhy::testing {

/// One host thread that feeds one stream, as the tracer would record it.
class SimulatedJob {
 public:
  static constexpr Nanos call_time = 5 * microsecond;
  static constexpr Nanos unwind_time = 30 * microsecond;
  static constexpr Nanos callback_time = 2 * microsecond;
  static constexpr Nanos sample_interval = 4'700 * microsecond;

  EventTables tables;
  /// What each launch takes longer while it is traced.
  Nanos tracing_cost = 0;
  /// With so many operations unfinished, a launch waits. 0 for no limit.
  std::size_t queue_depth = 0;
  Correlation launches_per_sample = 1;

  SimulatedJob() {
    tables.catalog.gpus = {{.index = 0,
                            .model = "Simulated",
                            .uuid = "GPU-0",
                            .memory_total_bytes = std::uint64_t{80} << 30,
                            .sm_count = 132,
                            .compute_capability = 90,
                            .max_sm_clock_mhz = 2000}};
    tables.catalog.processes = {{.pid = 1}};
  }

  Nanos now() const { return host_; }
  Nanos end() const { return std::max(host_, gpu_); }
  bool is_traced() const { return !pause_; }

  /// Moves the thread to a line of train.py, and from there into a library's file, if one is given.
  SimulatedJob& at(std::uint32_t line, const std::string& library = "") {
    stack_ = frame(
        {0, name("train.py"), name("main"), name("line " + std::to_string(line)), line, true});
    if (!library.empty()) stack_ = frame({stack_, name("/site-packages/" + library), 0, 0, 1});
    return *this;
  }

  /// Moves the thread on into a function of installed code. `function` may begin with its class.
  SimulatedJob& into(const std::string& file, const std::string& function) {
    const std::size_t dot = function.rfind('.');
    const bool has_scope = dot != std::string::npos;
    stack_ = frame({.caller = stack_,
                    .file = name(file.starts_with('<') ? file : "/site-packages/" + file),
                    .function = name(has_scope ? function.substr(dot + 1) : function),
                    .line = 1,
                    .scope = name(has_scope ? function.substr(0, dot) : "")});
    return *this;
  }

  /// Moves the thread on into a call of a PyTorch module.
  SimulatedJob& in_module(const std::string& module, const std::string& type = "Layer") {
    stack_ = frame({.caller = stack_,
                    .file = name(std::string{module_frame_file}),
                    .function = name(module),
                    .scope = name(type)});
    return *this;
  }

  /// Later launches have no stack, as most of a real job's.
  SimulatedJob& unsampled() {
    stack_ = 0;
    return *this;
  }

  /// The same for a function of train.py.
  SimulatedJob& into_own(const std::string& function, std::uint32_t line) {
    stack_ = frame({stack_, name("train.py"), name(function), 0, line, true});
    return *this;
  }

  /// Records a setting as read from the innermost frame.
  SimulatedJob& with_setting(const std::string& setting, const std::string& value,
                             const std::string& where = "") {
    tables.rows<JobSetting>().push_back({host_, name(setting), name(value), name(where), stack_});
    return *this;
  }

  SimulatedJob& sampled_between_windows() {
    is_sampled_between_windows_ = true;
    return *this;
  }

  /// Moves the thread into a function of a native program, which is sampled only as calls begin.
  SimulatedJob& in_function(const std::string& function, bool is_sampled = true) {
    const StackId stack = frame({0, name("solver"), name(function), 0, 0, true});
    native_stack_ = is_sampled ? stack : 0;
    return *this;
  }

  void work(Nanos time, bool is_in_call = false) {
    has_called_ |= is_in_call;
    for (host_ += time; next_sample_ <= host_; next_sample_ += sample_interval) {
      const bool is_in_pause = !std::exchange(has_called_, is_in_call);
      if (stack_ == 0 || (pause_ && !is_sampled_between_windows_)) continue;
      tables.rows<StackSample>().push_back(
          {next_sample_, next_sample_, stack_, 0, 1, 0, true, pause_ && is_in_pause,
           pause_ ? std::uint32_t{sample_interval / microsecond} : 0});
    }
    while (pause_ && host_ - pause_->start > second / 10) close_piece(pause_->start + second / 10);
  }

  void kernel(const std::string& kernel, Nanos time, std::uint32_t blocks = 1024) {
    submit({.name = name(kernel), .shape = {{blocks, 1, 1}, {128, 1, 1}}}, time, CallKind::launch);
  }

  void graph(const std::vector<std::string>& kernels, Nanos time, Nanos launching = call_time) {
    call(CallKind::graph_launch, launching);
    for (const std::string& kernel : kernels) {
      run({.name = name(kernel), .correlation = correlation_, .in_graph = true}, time);
    }
    follow_windows();
  }

  /// Later work goes to this GPU, though still after all earlier work.
  SimulatedJob& on_gpu(GpuId gpu) {
    std::vector<GpuDescription>& gpus = tables.catalog.gpus;
    if (gpu == gpus.size()) gpus.push_back({.index = gpu, .uuid = "GPU-" + std::to_string(gpu)});
    device_ = gpu;
    return *this;
  }

  void upload(std::uint64_t bytes, bool pageable = false) {
    const auto time = static_cast<Nanos>(bytes / (pageable ? 10 : 50)) + microsecond;
    submit({.bytes = bytes,
            .kind = OpKind::copy,
            .direction = CopyDirection::host_to_device,
            .pageable = pageable},
           time, CallKind::async_copy);
    if (pageable) sync();
  }

  /// An upload on a side stream, which runs at once however far the host is ahead.
  void prefetch() {
    call(CallKind::async_copy, call_time);
    tables.rows<GpuOp>().push_back({.start = host_,
                                    .end = host_ + 100 * microsecond,
                                    .bytes = 1 << 20,
                                    .correlation = correlation_,
                                    .stream = 1,
                                    .kind = OpKind::copy,
                                    .direction = CopyDirection::host_to_device});
  }

  /// As `.item()` does.
  void read_back() {
    submit({.bytes = 4, .kind = OpKind::copy, .direction = CopyDirection::device_to_host},
           microsecond, CallKind::async_copy);
    sync();
  }

  void sync() {
    const Nanos begins = host_ + (is_call_sampled() ? unwind_time + callback_time : 0);
    call(CallKind::sync, std::max<Nanos>(0, gpu_ - begins) + call_time);
  }

  void call(CallKind kind, Nanos time, const std::string& api = "") {
    ++correlation_;
    if (is_call_sampled()) {
      tables.rows<StackSample>().push_back(
          {host_, host_ + unwind_time, native_stack_, correlation_, 1, 0, true});
      host_ += unwind_time + callback_time;
    }
    if (!pause_)
      tables.rows<HostCall>().push_back({host_, host_ + time, name(api), correlation_, 1, 0, kind});
    work(time, true);
  }

  /// From now on, `traced` launches of every `period` are traced.
  SimulatedJob& in_windows(std::uint64_t traced, std::uint64_t period, Correlation first = 0) {
    window_ = {traced, period};
    correlation_ = first;
    return *this;
  }

  /// Call it after a launch that comes once in each step, to have those between windows timed.
  void log_step() {
    if (pause_ && open_step_) {
      tables.rows<LoggedStep>().push_back(
          {open_step_->first, host_, std::uint32_t(launches_ - open_step_->second), 1});
    }
    if (pause_) open_step_ = {host_, launches_};
  }

  /// The first window has this many launches more.
  SimulatedJob& with_credit(std::uint64_t launches) {
    credit_ = launches;
    return *this;
  }

  void range(const std::string& text, const std::function<void()>& body) {
    const Nanos start = host_;
    body();
    tables.rows<Range>().push_back({start, host_, name(text), 1});
  }

  /// One of PyTorch's. A node of the backward pass has the `sequence` of its forward operator.
  void operation(const std::string& text, const std::string& inputs, std::uint32_t sequence,
                 const std::function<void()>& body) {
    const std::size_t position = tables.rows<Range>().size();
    tables.rows<Range>().push_back({host_, host_, name(text), 1, 0, RangeKind::framework_operator,
                                    text.ends_with("Backward0"), sequence, name(inputs)});
    work(microsecond);
    body();
    work(microsecond);
    if (!pause_) tables.rows<Range>()[position].end = host_;
  }

  SimulatedJob& repeat(int steps, const std::function<void(SimulatedJob&)>& step) {
    for (int i = 0; i < steps; ++i) step(*this);
    return *this;
  }

  /// Adds a reading every 100 ms of the run so far.
  SimulatedJob& read_counters(GpuReading reading) {
    for (reading.start = 0; reading.start < std::max(host_, gpu_); reading.start += second / 10) {
      tables.rows<GpuReading>().push_back(reading);
    }
    return *this;
  }

  EventTables recorded() const {
    EventTables whole = tables;
    if (pause_) whole.rows<Hole>().emplace_back(*pause_).end = std::max(host_, gpu_);
    if (!whole.catalog.end) whole.catalog.end = RunEnd{std::max(host_, gpu_)};
    return whole;
  }

  std::unique_ptr<EventSource> source() const { return make_memory_source(recorded()); }

  Report report(const StepOptions& options = {}) const {
    Analysis analysis{options};
    analysis.add(*source());
    return analysis.report();
  }

 private:
  template <class Item>
  static std::uint32_t position(std::vector<Item>& items, const Item& item) {
    const auto found = std::find(items.begin(), items.end(), item) - items.begin();
    if (found == std::ssize(items)) items.push_back(item);
    return static_cast<std::uint32_t>(found);
  }

  bool is_call_sampled() const { return native_stack_ != 0 && !pause_; }

  NameId name(const std::string& text) { return position(tables.catalog.names, text); }
  StackId frame(const StackFrame& frame) { return position(tables.catalog.stacks, frame); }

  void submit(GpuOp op, Nanos time, CallKind kind) {
    op.correlation = correlation_ + 1;
    if (stack_ != 0 && !pause_ && op.correlation % launches_per_sample == 0) {
      tables.rows<StackSample>().push_back(
          {host_ - 1, host_ - 1, stack_, op.correlation, 1, 0, true});
    }
    const bool is_full = queue_depth > 0 && queued_ends_.size() == queue_depth;
    const Nanos wait = is_full ? std::max<Nanos>(0, queued_ends_.front() - host_) : 0;
    call(kind, wait + call_time + (pause_ ? 0 : tracing_cost));
    run(op, time);
    follow_windows();
  }

  void run(GpuOp op, Nanos time) {
    op.gpu = device_;
    op.start = std::max(gpu_ + microsecond, host_);
    gpu_ = op.end = op.start + time;
    if (!pause_) tables.rows<GpuOp>().push_back(op);
    queued_ends_.push_back(gpu_);
    if (queued_ends_.size() > queue_depth) queued_ends_.pop_front();
  }

  void follow_windows() {
    if (window_.second == 0 || ++launches_ <= credit_) return;
    const std::uint64_t phase = (launches_ - credit_) % window_.second;
    if (phase == window_.first) {
      pause_ = {.start = host_, .reason = HoleReason::switched_off, .correlation = correlation_};
    } else if (pause_) {
      ++pause_->launches;
      if (phase != 0) return;
      close_piece(host_);
      pause_.reset();
      open_step_.reset();
    }
  }

  void close_piece(Nanos time) {
    tables.rows<Hole>().emplace_back(*pause_).end = time;
    pause_->start = time;
    pause_->launches = 0;
  }

  std::pair<std::uint64_t, std::uint64_t> window_;
  bool is_sampled_between_windows_ = false;
  bool has_called_ = false;  ///< Since the clock's last sample.
  std::uint64_t credit_ = 0;
  std::uint64_t launches_ = 0;
  GpuId device_ = 0;
  std::optional<Hole> pause_;
  Nanos host_ = 0;
  Nanos gpu_ = 0;
  std::deque<Nanos> queued_ends_;
  std::optional<std::pair<Nanos, std::uint64_t>> open_step_;
  Nanos next_sample_ = 0;
  StackId stack_ = 0;
  StackId native_stack_ = 0;
  Correlation correlation_ = 0;
};

inline std::vector<std::string> finding_ids(const Report& report) {
  std::vector<std::string> ids;
  ids.reserve(report.findings.size());
  for (const Finding& finding : report.findings) ids.push_back(finding.id);
  return ids;
}

/// A forward pass, a backward pass and an update, of 10 ms together.
inline void train(SimulatedJob& job) {
  job.at(20).kernel("forward", 3 * millisecond);
  job.at(21).kernel("backward", 6 * millisecond);
  job.at(22).kernel("update", millisecond);
}

}  // namespace gpuwhy::testing
