#pragma once

#include "model/events.hpp"

/// Has PyTorch report its operators, within trace windows only. Until `start` has succeeded, the
/// other functions do nothing. Thread-safe.
namespace gpuwhy::operator_hooks {

/// Call it once, as CUDA starts. False if the process has a PyTorch that cannot be followed.
bool start();

void pause(bool paused);
/// For good.
void stop();

/// The calling thread enters a CUDA call.
void on_call(CallKind kind);

/// Whether the calling thread works for a node of the backward pass that has a sequence number.
bool is_in_node();

/// Of late, within trace windows. For one thread at a time.
double operators_per_launch();

}  // namespace gpuwhy::operator_hooks
