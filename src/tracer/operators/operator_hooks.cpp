#include "tracer/operators/operator_hooks.hpp"

#include <atomic>
#include <cstdlib>
#include <future>
#include <mutex>

#include "model/call_kind.hpp"
#include "tracer/guest.hpp"
#include "tracer/operators/open_operators.hpp"

namespace gpuwhy::operator_hooks {
namespace {

/// The proof takes about a millisecond, unless it needs a lock that the waiting thread holds.
constexpr std::chrono::seconds longest_proof{1};

/// After this many operators without a CUDA call, the job is computing on the CPU, and the hooks
/// rest until its next call. An optimizer comes to a kernel after some ten for each parameter.
constexpr std::uint64_t least_operators_before_rest = 512;
constexpr std::uint64_t most_operators_before_rest = 8192;

class Hooks {
 public:
  Hooks(const torch::Library& library, const TorchLayout& layout)
      : library_{library}, reader_{library, layout} {}

  enum Obstacle : unsigned { paused = 1, resting = 2, forking = 4, stopped = 8 };
  void set(Obstacle obstacle, bool is_present);

  void on_call(CallKind kind);
  double operators_per_launch();
  void before_fork();
  void after_fork(bool is_child);

 private:
  template <bool IsNode>
  static torch::Context on_start(const torch::RecordFunction& record);
  static void on_end(const torch::RecordFunction& record, torch::ObserverContext* context);
  void change_to(unsigned obstacles);

  const torch::Library library_;
  const OperatorReader reader_;

  std::mutex mutex_;
  std::atomic<unsigned> obstacles_ = paused;
  std::array<torch::CallbackHandle, 2> handles_{};

  std::atomic<std::uint64_t> operators_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;
  std::atomic<std::uint64_t> operators_before_rest_ = least_operators_before_rest;
  std::atomic<std::uint64_t> rest_at_ = least_operators_before_rest;
  std::uint64_t counted_operators_ = 0;
  double recent_operators_ = 0;
  double recent_launches_ = 0;
};

/// Never destroyed, since an operator may end at any time.
std::atomic<Hooks*> hooks = nullptr;
thread_local OpenOperators open_operators;

void Hooks::set(Obstacle obstacle, bool is_present) {
  if (((obstacles_ & obstacle) != 0) == is_present) return;
  const std::lock_guard lock{mutex_};
  change_to(is_present ? obstacles_ | obstacle : obstacles_ & ~obstacle);
}

void Hooks::change_to(unsigned obstacles) {
  const bool was_hooked = obstacles_.exchange(obstacles) == 0;
  if (was_hooked == (obstacles == 0)) return;
  if (was_hooked) {
    // If the job has cleared all callbacks, PyTorch would print a warning.
    for (const torch::CallbackHandle handle : handles_) {
      if (library_.has_global_callbacks()) library_.remove_callback(handle);
    }
    return;
  }
  // A node must not be asked for its inputs: PyTorch would hold them, and then copy gradients.
  handles_ = {library_.add_global_callback(torch::Callback{
                  .start = on_start<false>, .end = on_end, .scopes = {true}, .needs_inputs = true}),
              library_.add_global_callback(torch::Callback{
                  .start = on_start<true>, .end = on_end, .scopes = {false, true}})};
}

template <bool IsNode>
torch::Context Hooks::on_start(const torch::RecordFunction& record) {
  shielded([&] {
    Hooks& self = *hooks;
    if (++self.operators_ > self.rest_at_) self.set(resting, true);
    open_operators.start(record, IsNode, self.library_, self.reader_);
  });
  return nullptr;
}

void Hooks::on_end(const torch::RecordFunction& record, torch::ObserverContext*) {
  shielded([&] { open_operators.end(record, hooks.load()->library_); });
}

void Hooks::on_call(CallKind kind) {
  const unsigned obstacles = obstacles_;
  if ((obstacles & ~resting) != 0) return;
  open_operators.add_cuda_call();
  if (submits_work(kind)) ++launches_;
  // This kernel's operator was missed. That of an upload is no loss.
  if (obstacles == resting && kind == CallKind::launch) {
    operators_before_rest_ = std::min(4 * operators_before_rest_, most_operators_before_rest);
  }
  rest_at_.store(operators_ + operators_before_rest_, std::memory_order_relaxed);
  if (obstacles == resting) set(resting, false);
}

double Hooks::operators_per_launch() {
  if (const std::uint64_t launches = launches_.exchange(0); launches > 0) {
    const std::uint64_t operators = operators_;
    recent_operators_ =
        recent_operators_ / 2 + double(operators - std::exchange(counted_operators_, operators));
    recent_launches_ = recent_launches_ / 2 + double(launches);
  }
  return recent_operators_ / std::max(1.0, recent_launches_);
}

/// A thread takes a lock of PyTorch's to learn of changed callbacks, and in the child that lock may
/// be held for ever. So the forking thread learns here that ours are gone.
void Hooks::before_fork() {
  mutex_.lock();
  if ((obstacles_ & stopped) != 0) return;
  shielded([this] {
    change_to(obstacles_ | forking);
    library_.callbacks_for(torch::Scope::function);
  });
}

void Hooks::after_fork(bool is_child) {
  shielded([&] { change_to(is_child ? stopped : obstacles_ & ~forking); });
  mutex_.unlock();
}

std::optional<TorchLayout> prove_on_own_thread(const torch::Library& library) {
  const auto proof = std::make_shared<std::promise<std::optional<TorchLayout>>>();
  auto result = proof->get_future();
  start_guest_thread("gpuwhy-proof", [proof, library] { proof->set_value(prove_layout(library)); });
  if (result.wait_for(longest_proof) != std::future_status::ready) return std::nullopt;
  return result.get();
}

}  // namespace

bool start() try {
  constexpr const char* name = "libtorch_cpu.so";
  constexpr int if_loaded = RTLD_LAZY | RTLD_NOLOAD;
  if (::dlopen(name, if_loaded) == nullptr) return ::dlerror(), true;
  const torch::Library library{SharedLibrary{name, if_loaded}};
  const std::optional<TorchLayout> layout = prove_on_own_thread(library);
  if (!layout) return false;
  hooks = new Hooks{library, *layout};
  ::pthread_atfork([] { hooks.load()->before_fork(); }, [] { hooks.load()->after_fork(false); },
                   [] { hooks.load()->after_fork(true); });
  // The proof has made PyTorch's list of callbacks, so this runs before that is destroyed.
  std::atexit(stop);
  pause(false);
  return true;
} catch (const std::exception&) {
  return false;
}

void pause(bool paused) {
  if (Hooks* started = hooks) shielded([&] { started->set(Hooks::paused, paused); });
}

void stop() {
  if (Hooks* started = hooks) shielded([&] { started->set(Hooks::stopped, true); });
}

void on_call(CallKind kind) {
  if (Hooks* started = hooks) shielded([&] { started->on_call(kind); });
}

bool is_in_node() { return open_operators.is_in_node(); }

double operators_per_launch() {
  Hooks* started = hooks;
  return started != nullptr ? started->operators_per_launch() : 0;
}

}  // namespace gpuwhy::operator_hooks
