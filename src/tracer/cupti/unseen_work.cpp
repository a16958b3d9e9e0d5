#include "tracer/cupti/unseen_work.hpp"

namespace gpuwhy {
namespace {

bool instantiates_with_parameters(CUpti_CallbackId id) {
  return id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams ||
         id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz;
}

std::uint64_t graph_flags(CUpti_CallbackId id, const void* parameters) {
  if (!instantiates_with_parameters(id)) {
    return static_cast<const cuGraphInstantiateWithFlags_params*>(parameters)->flags;
  }
  const CUDA_GRAPH_INSTANTIATE_PARAMS* given =
      static_cast<const cuGraphInstantiateWithParams_params*>(parameters)->instantiateParams;
  return given != nullptr ? given->flags : 0;
}

}  // namespace

bool may_lead_to_unseen_work(CUpti_CallbackId driver_call) {
  return driver_call == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags ||
         instantiates_with_parameters(driver_call);
}

std::string_view note_on_unseen_work(CUpti_CallbackId driver_call, const void* parameters) {
  if (!may_lead_to_unseen_work(driver_call) || parameters == nullptr) return {};
  if ((graph_flags(driver_call, parameters) & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0) {
    return {};
  }
  return "The job can launch graphs from the GPU. Those launches are not traced, so their time may "
         "show as idle. Trust NVML's utilization where it is higher.";
}

std::optional<OptionalKind> records_needed_by(CUpti_CallbackId driver_call) {
  switch (driver_call) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged:
      return OptionalKind::migrations;
    case CUPTI_DRIVER_TRACE_CBID_cuMemBatchDecompressAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemBatchDecompressAsync_ptsz:
      return OptionalKind::decompression;
    default:
      return std::nullopt;
  }
}

Note note_on_refusal(OptionalKind kind, const std::string& reason) {
  if (kind == OptionalKind::migrations) {
    return {"no-migrations",
            "The job uses managed memory, but the driver does not say when its "
            "pages move (" +
                reason +
                "). That time shows as slow kernels, or as "
                "idle time. Try cudaMemPrefetchAsync before the kernels."};
  }
  return {"unseen-work",
          "The job uses the GPU's decompression engine, which this CUPTI does not "
          "trace (" +
              reason + "), so that time may show as idle. Use CUPTI 12.8 or later."};
}

}  // namespace gpuwhy
