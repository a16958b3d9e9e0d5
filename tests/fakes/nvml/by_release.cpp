// The functions whose presence or records depend on FAKE_NVML_RELEASE.

#include <atomic>
#include <chrono>
#include <cstring>

#include "scenario.hpp"

using fake_nvml::Call;
using fake_nvml::require;

namespace {

std::atomic<int> live_gpm_samples;
std::atomic<int> live_event_sets;

/// As for an unprivileged user, who may ask only the instances.
bool is_mig_parent(const Call& call) { return !call.mig_slot() && !call.rows("mig").empty(); }

nvmlReturn_t answer_memory(const Call& call, nvmlMemory_v2_t& memory) {
  if (call.result() != NVML_SUCCESS) return call.result();
  if (is_mig_parent(call)) return NVML_ERROR_NO_PERMISSION;
  if (call.mig_slot()) {
    const auto row = call.rows("mig").at(*call.mig_slot());
    memory.used = row.at(2);
    memory.total = row.at(3);
    memory.reserved = 0;
  } else {
    memory.used = call.number("memory_used", 1ULL << 30);
    memory.total = call.number("memory_total", 80ULL << 30);
    memory.reserved = call.number("memory_reserved", 512ULL << 20);
  }
  memory.free = memory.total - memory.used - memory.reserved;
  return NVML_SUCCESS;
}

nvmlReturn_t answer_processes(const Call& call, const char* key, unsigned* count, void* records,
                              std::size_t stride) {
  if (call.result() != NVML_SUCCESS) return call.result();
  if (is_mig_parent(call)) return NVML_ERROR_NO_PERMISSION;
  fake_nvml::Rows rows = call.rows(key);
  if (call.mig_slot()) {
    const std::uint64_t instance = call.rows("mig").at(*call.mig_slot()).at(0);
    std::erase_if(rows, [&](const auto& row) { return row.at(2) != instance; });
  }
  const bool fits = rows.size() <= *count;
  *count = static_cast<unsigned>(rows.size());
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& row = rows[i];
    struct {
      nvmlProcessInfo_v2_t info;
      unsigned long long protected_memory;
    } record{};
    record.info.pid = static_cast<unsigned>(row.at(0));
    record.info.usedGpuMemory = row.at(1);
    record.info.gpuInstanceId = row.size() > 2 ? static_cast<unsigned>(row[2]) : ~0U;
    record.info.computeInstanceId = row.size() > 2 ? 0 : ~0U;
    std::memcpy(static_cast<char*>(records) + i * stride, &record, stride);
  }
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlShutdown() {
  const Call call{__func__};
  require(fake_nvml::change_init_count(-1) > 0 || live_gpm_samples + live_event_sets == 0,
          "GPM samples or event sets leak");
  return call.result();
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned size) {
  return Call{__func__}.answer_text(version, size, std::to_string(FAKE_NVML_RELEASE) + ".54.03");
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  nvmlMemory_v2_t full{};
  const nvmlReturn_t result = answer_memory(Call{__func__, device}, full);
  if (result == NVML_SUCCESS) *memory = {full.total, full.free, full.used + full.reserved};
  return result;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                                  nvmlProcessInfo_v1_t* records) {
  return answer_processes(Call{__func__, device}, "processes", count, records, sizeof *records);
}

#if FAKE_NVML_RELEASE > 440

constexpr std::size_t process_stride = FAKE_NVML_RELEASE == 535 ? 32 : sizeof(nvmlProcessInfo_t);

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* records) {
  return answer_processes(Call{__func__, device}, "processes", count, records, process_stride);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                      nvmlProcessInfo_t* records) {
  return answer_processes(Call{__func__, device}, "graphics_processes", count, records,
                          process_stride);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_t* records) {
  return answer_processes(Call{__func__, device}, "mps_processes", count, records, process_stride);
}

nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t, nvmlConfComputeMemSizeInfo_t*) {
  return NVML_ERROR_NOT_SUPPORTED;
}

#if FAKE_NVML_RELEASE > 535
nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t, nvmlProcessDetailList_t*) {
  return NVML_ERROR_NOT_SUPPORTED;
}
#endif

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  require(memory->version == nvmlMemory_v2, "the memory struct's version is wrong");
  return answer_memory(Call{__func__, device}, *memory);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  const Call call{__func__, device};
  return call.answer(reasons, call.number("throttle", 0));
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  const Call call{__func__, device};
  call.answer(pending, is_mig_parent(call));
  return call.answer(current, is_mig_parent(call));
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  return Call{__func__, device}.answer(count, 7);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned slot,
                                                 nvmlDevice_t* instance) {
  const Call call{__func__, device};
  if (slot >= call.rows("mig").size()) return NVML_ERROR_NOT_FOUND;
  return call.answer(instance, fake_nvml::handle_of(call.gpu(), slot));
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  const Call call{__func__, device};
  require(call.mig_slot().has_value(), "only a MIG device has a GPU instance");
  return call.answer(id, call.rows("mig").at(*call.mig_slot()).at(0));
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned* id) {
  const Call call{__func__, device};
  require(call.mig_slot().has_value(), "only a MIG device has a compute instance");
  return call.answer(id, call.rows("mig").at(*call.mig_slot()).at(1));
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
  const Call call{__func__, device};
  require(count == 1 && values->fieldId == NVML_FI_DEV_MEMORY_TEMP, "only one field is simulated");
  values->nvmlReturn = call.answer(&values->value.uiVal, call.number("memory_temperature", 52));
  return call.result();
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned* percent, unsigned*) {
  const Call call{__func__, device};
  return call.answer(percent, call.number("encoder", 0));
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned* percent, unsigned*) {
  const Call call{__func__, device};
  return call.answer(percent, call.number("decoder", 0));
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* count) {
  const Call call{__func__, device};
  return call.answer(count, call.number("pcie_replays", 0));
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* correctable,
                                       unsigned* uncorrectable, unsigned* pending,
                                       unsigned* failed) {
  const Call call{__func__, device};
  call.answer(correctable, call.number("correctable_rows", 0));
  call.answer(uncorrectable, call.number("uncorrectable_rows", 0));
  call.answer(pending, 0);
  return call.answer(failed, call.number("row_remap_failed", 0));
}

nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device,
                                                    nvmlGridLicensableFeatures_t* features) {
  const Call call{__func__, device};
  return call.answer(&features->gridLicensableFeatures[0].featureState, call.number("licensed", 0));
}

struct nvmlEventSet_st {
  nvmlDevice_t device = nullptr;
  std::size_t delivered = 0;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  const Call call{__func__};
  if (call.result() != NVML_SUCCESS) return call.result();
  ++live_event_sets;
  *set = new nvmlEventSet_st;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  const Call call{__func__};
  require(--live_event_sets >= 0, "an event set was freed twice");
  delete set;
  return call.result();
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set) {
  const Call call{__func__, device};
  require(types == nvmlEventTypeXidCriticalError, "only Xid events are simulated");
  return call.answer(set, nvmlEventSet_st{device, call.rows("xids").size()});
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event, unsigned timeout_ms) {
  require(timeout_ms == 0, "waiting for events is not simulated");
  const Call call{__func__, set->device};
  const fake_nvml::Rows xids = call.rows("xids");
  if (set->delivered >= xids.size()) {
    return call.result() != NVML_SUCCESS ? call.result() : NVML_ERROR_TIMEOUT;
  }
  *event = {set->device, nvmlEventTypeXidCriticalError, xids[set->delivered++].at(0), ~0U, ~0U};
  return NVML_SUCCESS;
}

struct nvmlGpmSample_st {
  std::optional<std::chrono::steady_clock::time_point> time;
  unsigned gpu = 0;
  std::optional<unsigned> gpu_instance;
};

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  require(support->version == NVML_GPM_SUPPORT_VERSION, "the GPM support version is wrong");
  const Call call{__func__, device};
  return call.answer(&support->isSupportedDevice, call.number("gpm", 1));
}

nvmlReturn_t nvmlGpmQueryIfStreamingEnabled(nvmlDevice_t device, unsigned* state) {
  const Call call{__func__, device};
  return call.answer(state, call.number("gpm_streaming", 1));
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  const Call call{__func__};
  if (call.result() != NVML_SUCCESS) return call.result();
  ++live_gpm_samples;
  *sample = new nvmlGpmSample_st;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  const Call call{__func__};
  require(--live_gpm_samples >= 0, "a GPM sample was freed twice");
  delete sample;
  return call.result();
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  const Call call{__func__, device};
  require(call.number("gpm", 1) != 0, "this GPU has no GPM");
  *sample = {};
  return call.answer(sample, nvmlGpmSample_st{std::chrono::steady_clock::now(), call.gpu()});
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance, nvmlGpmSample_t sample) {
  const Call call{__func__, device};
  require(is_mig_parent(call), "an instance is sampled through its parent");
  *sample = {};
  return call.answer(sample,
                     nvmlGpmSample_st{std::chrono::steady_clock::now(), call.gpu(), instance});
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  require(request->version == NVML_GPM_METRICS_GET_VERSION, "the GPM request's version is wrong");
  const nvmlGpmSample_st& older = *request->sample1;
  const nvmlGpmSample_st& newer = *request->sample2;
  require(older.time && newer.time && *newer.time - *older.time > std::chrono::milliseconds{100},
          "GPM samples must be in order and over 100 ms apart");
  require(older.gpu == newer.gpu && older.gpu_instance == newer.gpu_instance,
          "the GPM samples are of different devices");
  const Call call{__func__, newer.gpu};
  const std::map<unsigned, unsigned> defaults{
      {NVML_GPM_METRIC_GRAPHICS_UTIL, call.number("utilization", 50)},
      {NVML_GPM_METRIC_SM_UTIL, 40},
      {NVML_GPM_METRIC_SM_OCCUPANCY, 25},
      {NVML_GPM_METRIC_ANY_TENSOR_UTIL, 30}};
  for (unsigned i = 0; i < request->numMetrics; ++i) {
    nvmlGpmMetric_t& metric = request->metrics[i];
    const unsigned id = metric.metricId;
    const std::string value = call.text(
        "gpm." + std::to_string(id), std::to_string(defaults.contains(id) ? defaults.at(id) : id));
    metric.nvmlReturn = value == "error" ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    metric.value = value == "error" ? 0 : std::stod(value);
  }
  return call.result();
}

#endif
