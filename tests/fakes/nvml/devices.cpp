// The functions that every release has.

#include <chrono>
#include <cstdio>
#include <cstring>

#include "scenario.hpp"

using fake_nvml::Call;
using fake_nvml::require;

namespace {

std::string formatted(const char* format, unsigned first, unsigned second = 0) {
  char text[64];
  std::snprintf(text, sizeof text, format, first, second);
  return text;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  const Call call{__func__, std::nullopt, false};
  if (call.result() == NVML_SUCCESS) fake_nvml::change_init_count(1);
  return call.result();
}

const char* nvmlErrorString(nvmlReturn_t result) {
  switch (result) {
    case NVML_ERROR_NOT_SUPPORTED:
      return "Not Supported";
    case NVML_ERROR_NO_PERMISSION:
      return "Insufficient Permissions";
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "Driver Not Loaded";
    case NVML_ERROR_GPU_IS_LOST:
      return "GPU is lost";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      return "Driver/library version mismatch";
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
      return "Argument version mismatch";
    default:
      return "Unknown Error";
  }
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  const Call call{__func__};
  return call.answer(count, call.number("gpus", 1));
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  const Call call{__func__, index};
  if (index >= call.number("gpus", 1)) return NVML_ERROR_INVALID_ARGUMENT;
  if (call.result() == NVML_SUCCESS) *device = fake_nvml::handle_of(index);
  return call.result();
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned size) {
  const Call call{__func__, device};
  return call.answer_text(
      name, size,
      call.text("name", "NVIDIA H100 80GB HBM3") + (call.mig_slot() ? " MIG 1g.10gb" : ""));
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  const Call call{__func__, device};
  return call.answer_text(
      uuid, size,
      call.mig_slot()
          ? formatted("MIG-%08x-0000-0000-0000-%012x", *call.mig_slot(), call.gpu())
          : call.text("uuid", formatted("GPU-00000000-0000-0000-0000-%012x", call.gpu())));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  const Call call{__func__, device};
  return call.answer_text(pci->busId, sizeof pci->busId,
                          call.text("bus_id", formatted("00000000:%02X:00.0", 0x3b + call.gpu())));
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned* number) {
  const Call call{__func__, device};
  return call.answer(number, call.number("minor", call.gpu()));
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  const Call call{__func__, device};
  call.answer(major, 9);
  return call.answer(minor, 0);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return Call{__func__, device}.answer(mhz, type == NVML_CLOCK_SM ? 1980 : 2619);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  const Call call{__func__, device};
  require(type == NVML_CLOCK_SM || type == NVML_CLOCK_MEM, "only two clocks are simulated");
  return call.answer(mhz, type == NVML_CLOCK_SM ? call.number("sm_clock", 1755)
                                                : call.number("memory_clock", 2619));
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  const Call call{__func__, device};
  if (!call.rows("mig").empty()) return NVML_ERROR_NOT_SUPPORTED;
  call.answer(&rates->gpu, call.number("utilization", 50));
  return call.answer(&rates->memory, call.number("memory_utilization", 20));
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  const Call call{__func__, device};
  return call.answer(milliwatts, call.number("power_mw", 300'000));
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* milliwatts) {
  const Call call{__func__, device};
  return call.answer(milliwatts, call.number("power_limit_mw", 700'000));
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* mj) {
  const Call call{__func__, device};
  const std::chrono::duration<double> uptime = std::chrono::steady_clock::now().time_since_epoch();
  const double steady = uptime.count() * static_cast<double>(call.number("power_mw", 300'000));
  return call.answer(mj, call.number("energy_mj", static_cast<std::uint64_t>(steady)));
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned* celsius) {
  const Call call{__func__, device};
  require(sensor == NVML_TEMPERATURE_GPU, "there is no such sensor");
  return call.answer(celsius, call.number("temperature", 45));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long* reasons) {
  const Call call{__func__, device};
  return call.answer(reasons, call.number("throttle", 0));
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long* count) {
  const Call call{__func__, device};
  require(counter == NVML_VOLATILE_ECC, "only volatile ECC counts are simulated");
  const bool corrected = type == NVML_MEMORY_ERROR_TYPE_CORRECTED;
  return call.answer(count, call.number(corrected ? "ecc_corrected" : "ecc_uncorrected", 0));
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long last_seen) {
  const Call call{__func__, device};
  if (call.result() != NVML_SUCCESS) return call.result();
  fake_nvml::Rows rows = call.rows("busy_processes");
  std::erase_if(rows, [&](const auto& row) { return row.at(2) <= last_seen; });
  if (rows.empty()) return NVML_ERROR_NOT_FOUND;
  const bool fits = samples != nullptr && rows.size() <= *count;
  *count = static_cast<unsigned>(rows.size());
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (const auto& row : rows) {
    *samples++ = {.pid = static_cast<unsigned>(row[0]),
                  .timeStamp = row[2],
                  .smUtil = static_cast<unsigned>(row[1])};
  }
  return NVML_SUCCESS;
}
