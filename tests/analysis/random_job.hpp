#pragma once

#include <fmt/format.h>

#include <random>

#include "simulated_job.hpp"

namespace gpuwhy::testing {

/// A training job of random shape, with one fault at line 10. Run without it, it gives the true
/// gain.
class RandomJob {
 public:
  enum class Fault {
    none,
    input,
    host_work,
    syncs,
    late_launches,
    bursts_of_input,
    rare_host_work,
    checkpoint,
    gc,
    compile,
    logging,
    evaluation,
    count
  };

  explicit RandomJob(unsigned seed) : fault{Fault(seed % unsigned(Fault::count))}, seed_{seed} {
    std::mt19937 random{seed};
    const auto between = [&](double low, double high) {
      return low * std::pow(high / low, double(random()) / std::mt19937::max());
    };
    layers_ = int(between(3, 200));
    kernel_ = Nanos(between(50, 3000) * microsecond / std::sqrt(layers_ / 3.0)) + 30 * microsecond;
    if (fault == Fault::syncs || fault == Fault::late_launches)
      kernel_ = Nanos(between(25e3, 60e3));
    host_ = Nanos(between(0.02, 0.5) * double(kernel_ - 15 * microsecond));
    syncs_ = random() % 2 == 0;
    jitter_ = between(0.005, 0.2);
    passes_ = random() % 4 == 0 ? 2 + int(random() % 3) : 1;
    const int launches = passes_ * (3 * layers_ + 1) + 1;
    const Nanos step = launches * kernel_;
    // The GPU runs dry only in a stall that outlasts its queue.
    const Nanos queue = syncs_ ? 0 : queue_depth * kernel_;
    if (fault == Fault::bursts_of_input) period_ = int(between(2, 16));
    if (fault > Fault::bursts_of_input)
      period_ = int(between(0.3, 3) * double(second + queue) / double(step)) + 3;
    stall_ = Nanos(between(0.4, 3) * double(period_ * step)) + std::min(queue, period_ * step);
    stall_ = std::max(stall_, 2 * millisecond);
    slow_host_ = Nanos(between(1.4, 3) * double(kernel_));
    steps =
        std::max(int(between(4, 12) * period_), int(between(2, 8) * second / double(step)) + 20);
    phase_ = int(random() % period_);
    if (random() % 4 == 0) return;
    window_ = std::max(1500, 6 * launches);
    window_period_ = std::uint64_t(between(4, 30) * double(window_));
    credit_ = std::uint64_t(between(2000, 20'000));
  }

  /// `step_starts` gets the times at which the GPU was done with the work before each step.
  SimulatedJob run(bool has_fault, std::vector<Nanos>& step_starts) const {
    SimulatedJob job;
    job.queue_depth = queue_depth;
    job.launches_per_sample = 7;
    job.sampled_between_windows().in_windows(window_, window_period_).with_credit(credit_);
    std::mt19937 random{seed_};
    const auto varied = [&](Nanos time) {
      const double share = 2 * double(random()) / std::mt19937::max() - 1;
      return Nanos(double(time) * (1 + jitter_ * share));
    };
    const Fault own = has_fault ? fault : Fault::none;
    job.at(1).work(second);
    for (int weight = 0; weight < 2 * layers_; ++weight) job.upload(1 << 20, true);
    job.at(2).work(second / 2);
    for (int step = 0; step < steps; ++step) {
      const Nanos time = varied(stall_);
      if (step > 0 && step % period_ == phase_) add_stall(job, own, time);
      step_starts.push_back(job.end());
      add_step(job, own, varied(own == Fault::late_launches ? slow_host_ : host_));
    }
    job.at(25).sync();
    return job;
  }

  std::string text() const {
    return fmt::format(
        "job {}: {} steps of {} passes of {} layers, kernels of {} ns launched in {}, syncs {}, "
        "jitter {:.2f}, {} ms in every {} steps, {} of {} launches traced after {}",
        seed_, steps, passes_, layers_, kernel_, host_, syncs_, jitter_, stall_ / millisecond,
        period_, window_, window_period_, credit_);
  }

  const Fault fault;
  int steps = 0;

 private:
  static constexpr Nanos queue_depth = 1024;

  void add_step(SimulatedJob& job, Fault own, Nanos host) const {
    const auto launch = [&](const char* name, std::uint32_t line) {
      job.at(own == Fault::late_launches ? 10 : line)
          .into("torch/nn/functional.py", "f")
          .work(host);
      job.kernel(name, kernel_);
    };
    for (int pass = 0; pass < passes_; ++pass) {
      launch("embed", 20);
      for (int layer = 0; layer < layers_; ++layer) launch("gemm", 21);
      for (int layer = 1; layer < 2 * layers_; ++layer) {
        launch("gemm_backward", 22);
        if (own != Fault::syncs) continue;
        job.at(10).read_back();
        job.work(kernel_);
      }
      launch("embed_backward", 22);
    }
    launch("adam", 23);
    job.log_step();
    if (syncs_) job.at(24).sync();
  }

  void add_stall(SimulatedJob& job, Fault own, Nanos time) const {
    if (own == Fault::none || own == Fault::syncs || own == Fault::late_launches) return;
    job.at(10);
    if (own == Fault::evaluation) return evaluate(job, time);
    if (own == Fault::input || own == Fault::bursts_of_input)
      job.into("torch/utils/data/dataloader.py", "__next__");
    if (own == Fault::checkpoint) job.into("torch/serialization.py", "save");
    if (own == Fault::gc) job.into(std::string{collector_file}, "gc");
    if (own == Fault::compile) job.into("torch/_dynamo/convert_frame.py", "_compile");
    if (own == Fault::logging)
      job.into("torch/utils/tensorboard/writer.py", "SummaryWriter.add_histogram");
    job.work(time);
  }

  void evaluate(SimulatedJob& job, Nanos time) const {
    job.into_own("evaluate", 40);
    for (Nanos done = 0; done < time; done += (layers_ + 1) * kernel_) {
      for (int layer = 0; layer <= layers_; ++layer) {
        job.work(host_);
        job.kernel(layer == 0 ? "embed" : "gemm", kernel_);
      }
      job.sync();
    }
  }

  unsigned seed_;
  int layers_ = 0;
  int passes_ = 1;
  int period_ = 1;
  int phase_ = 0;
  Nanos kernel_ = 0;
  Nanos host_ = 0;
  Nanos slow_host_ = 0;
  Nanos stall_ = 0;
  bool syncs_ = false;
  double jitter_ = 0;
  std::uint64_t window_ = 0;
  std::uint64_t window_period_ = 0;
  std::uint64_t credit_ = 0;
};

}  // namespace gpuwhy::testing
