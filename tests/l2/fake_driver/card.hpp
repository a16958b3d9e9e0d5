#pragma once

#include <cuda.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

// The driver's opaque handles, which a test makes as plain objects.

struct CUstream_st {
  CUcontext context = nullptr;
  CUaccessPolicyWindow window{};
  bool capturing = false;
  bool busy = false;
  bool queued_persisting = false;  ///< Its queued work will make lines persist when it runs.
  double clock_ms = 0;
};

struct CUctx_st {
  std::size_t set_aside = 0;
  bool lines_persist = false;
  CUstream_st legacy_stream{this};
};

struct CUgraphNode_st {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  CUgraph child = nullptr;
  CUaccessPolicyWindow window{};
};

struct CUgraph_st {
  std::vector<CUgraphNode_st> nodes;
};

namespace gpuwhy::testing {

/// The state of the fake driver, which starts as an H100.
struct FakeCard {
  std::string name = "NVIDIA H100 80GB HBM3";
  int major = 9;
  int cache_bytes = 50 << 20;
  int max_window_bytes = 128 << 20;
  int max_set_aside_bytes = cache_bytes / 16 * 10;
  int set_aside_step = cache_bytes / 16;
  bool mps = false;
  bool tells_of_mps = true;
  bool reaches_host_memory = false;
  std::map<CUdeviceptr, std::size_t> allocations;

  CUctx_st primary{.set_aside = 3 * static_cast<std::size_t>(set_aside_step)};
  int live_events = 0;
  long calls = 0;
  long failing_call = -1;  ///< The call with this number fails.
};

FakeCard& fake_card();

/// Puts the card, and the calling thread, back as they were at the start.
void reset_fake_card();

/// Queues a kernel that takes `ms`, under the stream's window.
void fake_launch(CUstream stream, double ms);

}  // namespace gpuwhy::testing
