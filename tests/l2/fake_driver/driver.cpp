// A CUDA driver with only the calls that L2 policies need. It refuses what the real one does.

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

#include "card.hpp"

struct CUevent_st {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  double at_ms = 0;
};

namespace {

gpuwhy::testing::FakeCard card;
thread_local CUcontext current = nullptr;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
thread_local CUstream_st per_thread_stream;

CUstream_st& resolve(CUstream stream) {
  if (stream == CU_STREAM_LEGACY) return current->legacy_stream;
  if (stream != CU_STREAM_PER_THREAD) return *stream;
  per_thread_stream.context = current;
  return per_thread_stream;
}

/// A call that needs a current context, and that a test can make fail.
template <class Body>
CUresult in_context(const Body& body) {
  if (card.calls++ == card.failing_call) return CUDA_ERROR_UNKNOWN;
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return body();
}

template <class Body>
CUresult on_stream(CUstream handle, const Body& body) {
  return in_context([&] {
    CUstream_st& stream = resolve(handle);
    return stream.context == current ? body(stream) : CUDA_ERROR_INVALID_HANDLE;
  });
}

template <class Value, class Given>
CUresult give(Value* out, Given value) {
  *out = static_cast<Value>(value);
  return CUDA_SUCCESS;
}

CUresult store_window(CUaccessPolicyWindow& into, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue* value) {
  if (card.major < 8) return CUDA_ERROR_NOT_SUPPORTED;
  const CUaccessPolicyWindow& window = value->accessPolicyWindow;
  if (id != CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW || window.hitRatio < 0 ||
      window.hitRatio > 1 || window.missProp == CU_ACCESS_PROPERTY_PERSISTING ||
      std::cmp_greater(window.num_bytes, card.max_window_bytes)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return give(&into, window);
}

bool has_set_aside(CUlimit limit) {
  return limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE && card.major >= 8 &&
         card.name.find("MIG") == std::string::npos;
}

}  // namespace

namespace gpuwhy::testing {

FakeCard& fake_card() { return card; }

void reset_fake_card() {
  std::destroy_at(&card);
  std::construct_at(&card);
  current = nullptr;
  per_thread_stream = {};
}

void fake_launch(CUstream stream, double ms) {
  CUstream_st& queue = resolve(stream);
  if (queue.capturing) return;
  queue.busy = true;
  queue.clock_ms += ms;
  queue.queued_persisting |=
      queue.window.num_bytes > 0 && queue.window.hitProp == CU_ACCESS_PROPERTY_PERSISTING;
}

}  // namespace gpuwhy::testing

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &card.primary);
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  return result == CUDA_ERROR_UNKNOWN ? give(name, "CUDA_ERROR_UNKNOWN") : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context([&] { return give(device, 0); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "%s", card.name.c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return give(value, card.major);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return give(value, card.cache_bytes);
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE:
      return give(value, card.max_window_bytes);
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE:
      return give(value, card.max_set_aside_bytes);
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
      return give(value, card.reaches_host_memory);
    case CU_DEVICE_ATTRIBUTE_MPS_ENABLED:
      return card.tells_of_mps ? give(value, card.mps) : CUDA_ERROR_INVALID_VALUE;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr pointer) {
  for (const auto& [start, size] : card.allocations) {
    for (unsigned i = 0; i < count && pointer - start < size; ++i) {
      if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) {
        give(static_cast<CUdeviceptr*>(values[i]), start);
      } else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) {
        give(static_cast<std::size_t*>(values[i]), size);
      }
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(std::size_t* bytes, CUlimit limit) {
  return in_context([&] {
    return has_set_aside(limit) ? give(bytes, current->set_aside) : CUDA_ERROR_UNSUPPORTED_LIMIT;
  });
}

CUresult cuCtxSetLimit(CUlimit limit, std::size_t bytes) {
  return in_context([&] {
    if (!has_set_aside(limit)) return CUDA_ERROR_UNSUPPORTED_LIMIT;
    if (std::cmp_greater(bytes, card.max_set_aside_bytes)) return CUDA_ERROR_INVALID_VALUE;
    if (card.mps) return CUDA_SUCCESS;
    const std::size_t step = card.set_aside_step;
    return give(&current->set_aside, (bytes + step - 1) / step * step);
  });
}

CUresult cuCtxResetPersistingL2Cache() {
  return in_context([] {
    return card.major < 8 ? CUDA_ERROR_NOT_SUPPORTED : give(&current->lines_persist, false);
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return give(context, resolve(stream).context);
}

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID, CUstreamAttrValue* value) {
  return on_stream(handle, [&](CUstream_st& stream) {
    if (card.major < 8) return CUDA_ERROR_NOT_SUPPORTED;
    return give(&value->accessPolicyWindow, stream.window);
  });
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID id, const CUstreamAttrValue* value) {
  return on_stream(handle,
                   [&](CUstream_st& stream) { return store_window(stream.window, id, value); });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return on_stream(handle, [&](CUstream_st& stream) { return give(status, stream.capturing); });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return on_stream(handle, [](CUstream_st& stream) {
    if (stream.capturing) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    current->lines_persist |= std::exchange(stream.queued_persisting, false);
    return give(&stream.busy, false);
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  if (nodes == nullptr) return give(count, graph->nodes.size());
  if (*count == 0) return CUDA_ERROR_INVALID_VALUE;
  *count = std::min(*count, graph->nodes.size());
  for (std::size_t i = 0; i < *count; ++i) nodes[i] = &graph->nodes[i];
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return give(type, node->type);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return node->child != nullptr ? give(child, node->child) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  if (node->type != CU_GRAPH_NODE_TYPE_KERNEL) return CUDA_ERROR_INVALID_VALUE;
  return store_window(node->window, id, value);
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context([&] {
    ++card.live_events;
    return give(event, new CUevent_st{current});
  });
}

CUresult cuEventDestroy(CUevent event) {
  --card.live_events;
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return on_stream(handle, [&](CUstream_st& stream) {
    if (event->context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
    return give(event, CUevent_st{current, &stream, stream.clock_ms});
  });
}

// The header would rename it to _v2, which older drivers lack.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* ms, CUevent start, CUevent end) {
  if (start->stream == nullptr || end->stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  return end->stream->busy ? CUDA_ERROR_NOT_READY : give(ms, end->at_ms - start->at_ms);
}
