#pragma once

#include "analysis/summary.hpp"

// What one finding or failure asks of a job, no other finding's fix may undo.
namespace gpuwhy {

/// The GPU's memory is nearly full, grows or ran out, so no fix may hold more of it.
bool lacks_gpu_memory(const Summary& run);

/// The host's memory ran out, so no fix may add workers.
bool lacks_host_memory(const Summary& run);

/// Time goes to collectives or to a pipeline's bubble, so no fix may take micro-batches away.
bool needs_micro_batches(const Summary& run);

}  // namespace gpuwhy
