#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>

#include "gpuwhy/access_policy.hpp"
#include "gpuwhy/stream_ref.hpp"

struct CUgraph_st;
struct CUgraphNode_st;

namespace gpuwhy {

// These work in the stream's own context; for a default stream or a graph, in the current one.
// A broken rule throws InputError before anything has changed. A missing or failing driver throws
// DriverError.

/// The limits of the stream's GPU.
L2Limits l2_limits(StreamRef stream);

/// The stream's window and its context's set-aside, as the driver has them now.
L2Policy current_l2_policy(StreamRef stream);

/// Throws unless `window` suits the stream's GPU and lies within one allocation.
void validate_window(StreamRef stream, const AccessPolicyWindow& window);

/// For the kernels launched or captured on the stream from now on. An empty window clears it.
void set_stream_window(StreamRef stream, const AccessPolicyWindow& window);

/// For every kernel node, child graphs included, from the next instantiation on.
/// Returns how many there are. The bodies of conditional nodes are graphs of their own.
std::size_t set_graph_window(CUgraph_st* graph, const AccessPolicyWindow& window);

/// For one kernel node.
void set_node_window(CUgraphNode_st* node, const AccessPolicyWindow& window);

/// For one launch on `stream`: a `cudaLaunchAttribute` or a `CUlaunchAttribute`.
template <class Attribute>
Attribute launch_attribute(StreamRef stream, const AccessPolicyWindow& window) {
  validate_window(stream, window);
  Attribute attribute{};
  attribute.id = static_cast<decltype(attribute.id)>(1);
  const auto fill = [&window](auto& value) {
    static_assert(sizeof value.accessPolicyWindow == sizeof window);
    std::memcpy(&value.accessPolicyWindow, &window, sizeof window);
  };
  if constexpr (requires { attribute.val; }) {
    fill(attribute.val);
  } else {
    fill(attribute.value);
  }
  return attribute;
}

/// Holds a policy on a stream, which must outlive it. Scopes nest, and may end in any order.
/// What the GPU cannot do (see L2Support) is left out and told by `note()`; it is no error.
class ScopedL2Policy {
 public:
  /// An empty policy does nothing, and does not even load the driver.
  [[nodiscard]] ScopedL2Policy(StreamRef stream, const L2Policy& policy);
  ScopedL2Policy(const ScopedL2Policy&) = delete;
  ScopedL2Policy& operator=(const ScopedL2Policy&) = delete;
  ~ScopedL2Policy();

  /// The parts that were asked for, as read back from the driver, which rounds the set-aside.
  const L2Policy& granted() const { return granted_; }

  /// Why less was granted than was asked for, or else empty.
  const std::string& note() const { return note_; }

  /// Ends the scope now: waits for the stream, restores the window and set-aside that were there
  /// before, and resets the persisting lines. Unlike the destructor, it throws if the driver fails.
  void restore();

 private:
  struct State;
  std::unique_ptr<State> state_;
  L2Policy granted_;
  std::string note_;
};

}  // namespace gpuwhy
