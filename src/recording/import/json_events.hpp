#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "recording/import/input.hpp"
#include "recording/import/operator_inputs.hpp"
#include "recording/import/pytorch_collectives.hpp"

namespace gpuwhy::recording {

/// The arguments of an event that matter here, in PyTorch's or XLA's spelling.
struct JsonArguments {
  std::string name;        ///< Of a process or thread, or the labels of a process.
  std::string call_stack;  ///< Innermost frame first.
  std::string details;     ///< XLA's "key:value key:value".
  std::optional<OpKind> kind_of_details;
  std::optional<std::int64_t> device;
  std::optional<std::int64_t> stream;
  std::optional<std::int64_t> reserved_bytes;
  std::optional<std::int64_t> record_stream;  ///< Where the event of a wait was recorded.
  std::optional<std::int64_t> record_call;
  std::optional<std::int64_t> sequence;  ///< Autograd's.
  bool is_backward = false;
  OperatorInputs inputs;
  CollectiveArguments collective;
  std::uint64_t bytes = 0;
  Correlation correlation = 0;
  LaunchShape shape;
  bool in_graph = false;
  bool has_gpu_provider = false;  ///< ONNX Runtime ran this node on a GPU.
};

/// One event of Chrome's trace format.
struct JsonEvent {
  char phase = '\0';
  std::string category;  ///< In lower case.
  std::string name;
  std::string pid;
  std::string tid;
  std::optional<Nanos> start;
  std::optional<Nanos> duration;
  JsonArguments arguments;
};

/// What a trace says outside its events.
struct JsonHeader {
  std::map<std::int64_t, GpuDescription> devices;
  std::string hostname;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::optional<Nanos> base_time;
  std::vector<std::string> messages;  ///< The profiler's errors and warnings.
  bool is_cut = false;
  bool lacks_gpu_events = false;  ///< The profiler says that it dropped some.
  bool may_stop_at_event_limit = true;
};

/// Streams a trace's events to `take`, in the order of the file.
/// Throws InputError for text that is not JSON, or not a trace.
JsonHeader read_json_events(Input& input, const std::function<void(const JsonEvent&)>& take);

}  // namespace gpuwhy::recording
