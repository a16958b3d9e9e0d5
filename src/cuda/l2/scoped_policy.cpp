#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "cuda/l2/stream_cache.hpp"
#include "gpuwhy/l2_policy.hpp"
#include "support/printed.hpp"

namespace gpuwhy {
namespace {

/// What one scope must put back. An absent part was not changed.
struct SavedPolicy {
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  std::thread::id thread = std::this_thread::get_id();
  std::optional<AccessPolicyWindow> window;
  std::optional<std::size_t> set_aside_bytes;

  bool shares_stream_with(const SavedPolicy& other) const {
    return context == other.context && stream == other.stream &&
           (stream != CU_STREAM_PER_THREAD || thread == other.thread);
  }
};

/// The open scopes, oldest first. The set-aside belongs to a whole context, so scopes on different
/// threads and streams overlap without nesting.
struct OpenScopes {
  std::mutex mutex;
  std::vector<SavedPolicy*> scopes;

  /// Leaves it to a younger scope to restore whatever that one has changed again.
  void close(SavedPolicy& saved) {
    for (auto next = scopes.erase(std::find(scopes.begin(), scopes.end(), &saved));
         next != scopes.end(); ++next) {
      SavedPolicy& younger = **next;
      if (saved.window && younger.window && saved.shares_stream_with(younger)) {
        younger.window = std::exchange(saved.window, std::nullopt);
      }
      if (saved.set_aside_bytes && younger.set_aside_bytes && saved.context == younger.context) {
        younger.set_aside_bytes = std::exchange(saved.set_aside_bytes, std::nullopt);
      }
    }
  }
};

OpenScopes& open_scopes() {
  static auto* const open = new OpenScopes;
  return *open;
}

}  // namespace

struct ScopedL2Policy::State : SavedPolicy {
  bool is_open = false;

  ~State() {
    try {
      close();
    } catch (...) {
      // The context may be gone or broken, and another exception may be in flight.
    }
  }

  /// Takes every step that it can, and then throws the first failure.
  void close() {
    if (!std::exchange(is_open, false)) return;
    std::exception_ptr failure;
    std::optional<StreamCache> cache;
    const auto attempt = [&](const auto& step) {
      try {
        if (!cache) cache.emplace(stream, context);
        step();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    };
    // Kernels that are still queued would make lines persist again after the reset.
    bool capturing = false;
    attempt([&] {
      capturing = cache->is_capturing();
      if (!capturing) cache->synchronize();
    });
    {
      const std::lock_guard lock{open_scopes().mutex};
      open_scopes().close(*this);
      // From another thread the handle would name that thread's default stream.
      const bool reachable = stream != CU_STREAM_PER_THREAD || thread == std::this_thread::get_id();
      if (window && reachable) attempt([&] { cache->set_window(*window); });
      if (!capturing) attempt([&] { cache->reset_lines(); });
      if (set_aside_bytes) attempt([&] { cache->request_set_aside(*set_aside_bytes); });
    }
    if (failure) std::rethrow_exception(failure);
  }
};

ScopedL2Policy::ScopedL2Policy(StreamRef stream, const L2Policy& policy) {
  const bool has_window = policy.window.num_bytes > 0;
  if (!has_window && !policy.set_aside_bytes) return;
  const StreamCache cache{stream};
  const L2Limits limits = cache.limits();
  if (limits.max_window_bytes == 0) {
    note_ = printed(limits.support);
    return;
  }
  const bool can_resize = limits.support == L2Support::full;
  refuse(check_window(policy.window, limits, cache.allocation_at(policy.window.base_ptr)));
  if (can_resize) refuse(check_set_aside(policy.set_aside_bytes.value_or(0), limits));

  // If a step below throws, the state's destructor undoes those before it.
  state_ = std::make_unique<State>();
  state_->stream = stream.handle();
  state_->context = cache.context();
  const std::lock_guard lock{open_scopes().mutex};
  open_scopes().scopes.push_back(state_.get());
  state_->is_open = true;

  if (policy.set_aside_bytes) {
    granted_.set_aside_bytes = cache.set_aside();
    if (can_resize) {
      state_->set_aside_bytes = granted_.set_aside_bytes;
      granted_.set_aside_bytes = cache.request_set_aside(*policy.set_aside_bytes);
    }
  }
  if (has_window) {
    state_->window = cache.window();
    cache.set_window(policy.window);
    granted_.window = cache.window();
  }

  if (limits.support == L2Support::no_set_aside ||
      (!can_resize && granted_.set_aside_bytes != policy.set_aside_bytes)) {
    note_ = printed(limits.support);
  } else if (granted_.set_aside_bytes < policy.set_aside_bytes) {
    note_ = fmt::format("the driver set aside {} of the {} bytes that were asked for",
                        *granted_.set_aside_bytes, *policy.set_aside_bytes);
  }
}

ScopedL2Policy::~ScopedL2Policy() = default;

void ScopedL2Policy::restore() {
  if (state_) state_->close();
}

}  // namespace gpuwhy
