#include "monitor/gpu/device_queries.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "monitor/gpu/bus_id.hpp"

namespace gpuwhy {
namespace {

// Bounds far above any real GPU, yet below the blanks that drivers give for "no value".
constexpr double highest_power_mw = 20e6;
constexpr double highest_temperature_c = 200;
constexpr double highest_clock_mhz = 50'000;
constexpr std::uint64_t highest_memory_bytes = 1ULL << 46;
constexpr std::uint64_t highest_error_count = 1ULL << 62;

template <class Function, class... Arguments>
std::optional<double> read_gauge(ReadingLog& log, std::string_view reading, double low, double high,
                                 double divisor, const Optional<Function>& function,
                                 Arguments... arguments) {
  unsigned value = 0;
  if (!log.succeeded(reading, nvml_call(function, arguments..., &value))) return std::nullopt;
  if (!log.plausible(reading, value, low, high)) return std::nullopt;
  return value / divisor;
}

std::uint32_t throttle_bits(unsigned long long reasons) {
  constexpr std::pair<unsigned long long, std::uint32_t> meanings[] = {
      {nvmlClocksThrottleReasonSwPowerCap, throttle::power_cap},
      {nvmlClocksThrottleReasonSwThermalSlowdown, throttle::thermal},
      {nvmlClocksThrottleReasonHwThermalSlowdown, throttle::thermal},
      {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, throttle::power_brake},
      {nvmlClocksThrottleReasonHwSlowdown, throttle::hardware_slowdown},
      {nvmlClocksThrottleReasonApplicationsClocksSetting, throttle::clock_setting},
      {nvmlClocksThrottleReasonDisplayClockSetting, throttle::clock_setting},
      {nvmlClocksThrottleReasonSyncBoost, throttle::sync_boost},
#ifdef nvmlClocksEventReasonBoardLimit  // A toolkit's header may be older than 13.5.
      {nvmlClocksEventReasonBoardLimit, throttle::board_limit},
      {nvmlClocksEventReasonReliability, throttle::reliability},
#endif
      {nvmlClocksEventReasonGpuIdle, 0}};
  std::uint32_t bits = 0;
  for (const auto& [reason, bit] : meanings) {
    if ((reasons & reason) != 0) bits |= bit;
    reasons &= ~reason;
  }
  return reasons != 0 ? bits | throttle::other : bits;
}

std::optional<std::uint32_t> read_throttle_reasons(const Nvml& nvml, nvmlDevice_t device,
                                                   ReadingLog& log) {
  unsigned long long reasons = 0;
  const nvmlReturn_t result = nvml.event_reasons
                                  ? nvml.event_reasons(device, &reasons)
                                  : nvml_call(nvml.throttle_reasons, device, &reasons);
  if (!log.succeeded("throttle_reasons", result)) return std::nullopt;
  if (reasons < 0xFFFF'FFFFULL) return throttle_bits(reasons);
  log.reject("throttle_reasons", static_cast<double>(reasons));
  return std::nullopt;
}

std::optional<std::uint64_t> read_ecc_errors(const Nvml& nvml, nvmlDevice_t device,
                                             nvmlMemoryErrorType_t type, std::string_view reading,
                                             ReadingLog& log) {
  unsigned long long count = 0;
  const nvmlReturn_t result = nvml_call(nvml.ecc_errors, device, type, NVML_VOLATILE_ECC, &count);
  if (result == NVML_ERROR_NOT_SUPPORTED) log.explain(reading, "ECC is off or absent");
  if (!log.succeeded(reading, result)) return std::nullopt;
  if (count < highest_error_count) return count;
  log.reject(reading, static_cast<double>(count));
  return std::nullopt;
}

std::optional<std::uint64_t> host_memory_bytes() {
  struct sysinfo host {};
  if (::sysinfo(&host) != 0) return std::nullopt;
  return std::uint64_t{host.totalram} * host.mem_unit;
}

/// Some drivers answer for an integrated GPU with the host's figures, file cache included.
bool is_host_memory(std::uint64_t total) {
  constexpr std::uint64_t rounding = 1 << 20;
  const std::optional<std::uint64_t> host = host_memory_bytes();
  return host && total + rounding > *host && total < *host + rounding;
}

}  // namespace

GpuIdentity read_identity(const Nvml& nvml, nvmlDevice_t device, int index, ReadingLog& log) {
  GpuIdentity identity{.index = index};
  identity.model = read_driver_text(log, "model", nvml.name, device);
  identity.uuid = read_driver_text(log, "uuid", nvml.uuid, device);

  nvmlPciInfo_t pci{};
  if (log.succeeded("bus_id", nvml_call(nvml.pci_info, device, &pci))) {
    const std::optional<BusId> id =
        BusId::parse({pci.busId, ::strnlen(pci.busId, sizeof pci.busId)});
    if (id) {
      identity.bus_id = id->text();
    } else {
      log.explain("bus_id", "the driver gave no PCI address");
    }
  }
  unsigned minor_number = 0;
  if (log.succeeded("minor_number", nvml_call(nvml.minor_number, device, &minor_number)) &&
      log.plausible("minor_number", minor_number, 0, 1 << 20)) {
    identity.minor_number = static_cast<int>(minor_number);
  }
  int major = 0;
  int minor = 0;
  if (log.succeeded("compute_capability",
                    nvml_call(nvml.compute_capability, device, &major, &minor)) &&
      log.plausible("compute_capability", major, 1, 99) &&
      log.plausible("compute_capability", minor, 0, 9)) {
    identity.compute_capability = major * 10 + minor;
  }
  identity.max_sm_clock_mhz = read_gauge(log, "max_sm_clock_mhz", 1, highest_clock_mhz, 1,
                                         nvml.max_clock, device, NVML_CLOCK_SM);
  return identity;
}

void read_gauges(const Nvml& nvml, nvmlDevice_t device, GpuSample& sample, ReadingLog& log) {
  nvmlUtilization_t rates{};
  const nvmlReturn_t result = nvml_call(nvml.utilization, device, &rates);
  const auto share = [&](std::string_view reading, unsigned percent) -> std::optional<double> {
    if (!log.succeeded(reading, result) || !log.plausible(reading, percent, 0, 100)) return {};
    return percent / 100.0;
  };
  sample.utilization = share("gpu_utilization", rates.gpu);
  sample.memory_utilization = share("memory_utilization", rates.memory);

  sample.power_w = read_gauge(log, "power_w", 1, highest_power_mw, 1000, nvml.power, device);
  sample.power_limit_w =
      read_gauge(log, "power_limit_w", 1, highest_power_mw, 1000, nvml.power_limit, device);
  sample.temperature_c = read_gauge(log, "temperature_c", 1, highest_temperature_c, 1,
                                    nvml.temperature, device, NVML_TEMPERATURE_GPU);
  sample.sm_clock_mhz =
      read_gauge(log, "sm_clock_mhz", 0, highest_clock_mhz, 1, nvml.clock, device, NVML_CLOCK_SM);
  sample.memory_clock_mhz = read_gauge(log, "memory_clock_mhz", 0, highest_clock_mhz, 1, nvml.clock,
                                       device, NVML_CLOCK_MEM);
  sample.throttle_reasons = read_throttle_reasons(nvml, device, log);
  sample.ecc_corrected =
      read_ecc_errors(nvml, device, NVML_MEMORY_ERROR_TYPE_CORRECTED, "ecc_corrected_errors", log);
  sample.ecc_uncorrected = read_ecc_errors(nvml, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                                           "ecc_uncorrected_errors", log);
}

GpuDetails read_details(const Nvml& nvml, nvmlDevice_t device, ReadingLog& log) {
  constexpr double highest_count = 1U << 31;
  GpuDetails details;
  nvmlFieldValue_t field{.fieldId = NVML_FI_DEV_MEMORY_TEMP};
  // GPUs without the sensor may answer 0.
  if (nvml_call(nvml.field_values, device, 1, &field) == NVML_SUCCESS &&
      field.nvmlReturn == NVML_SUCCESS && field.value.uiVal != 0 &&
      log.plausible("memory_temperature_c", field.value.uiVal, 1, highest_temperature_c)) {
    details.memory_temperature_c = field.value.uiVal;
  }
  const auto codec_share = [&](std::string_view reading, const auto& function) {
    unsigned percent = 0;
    unsigned period_us = 0;
    const bool known = nvml_call(function, device, &percent, &period_us) == NVML_SUCCESS &&
                       log.plausible(reading, percent, 0, 100);
    return known ? std::optional{percent / 100.0} : std::nullopt;
  };
  details.encoder_utilization = codec_share("encoder_utilization", nvml.encoder_utilization);
  details.decoder_utilization = codec_share("decoder_utilization", nvml.decoder_utilization);
  details.pcie_replays =
      read_gauge(log, "pcie_replays", 0, highest_count, 1, nvml.pcie_replays, device);

  unsigned correctable = 0;
  unsigned uncorrectable = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (nvml_call(nvml.remapped_rows, device, &correctable, &uncorrectable, &pending, &failed) ==
          NVML_SUCCESS &&
      log.plausible("remapped_rows", std::max({correctable, uncorrectable, failed}), 0,
                    highest_count)) {
    details.correctable_remapped_rows = correctable;
    details.uncorrectable_remapped_rows = uncorrectable;
    details.row_remap_failed = failed != 0;
  }
  nvmlGridLicensableFeatures_t licenses{};
  if (nvml_call(nvml.licensable_features, device, &licenses) == NVML_SUCCESS) {
    details.vgpu_licensed = false;
    for (const nvmlGridLicensableFeature_t& feature : licenses.gridLicensableFeatures) {
      if (feature.featureState != 0) details.vgpu_licensed = true;
    }
  }
  return details;
}

GpuMemory read_memory(const Nvml& nvml, nvmlDevice_t device, ReadingLog& log) {
  GpuMemory memory;
  nvmlMemory_v2_t current{.version = nvmlMemory_v2};
  nvmlReturn_t result = nvml_call(nvml.memory_v2, device, &current);
  if (result == NVML_SUCCESS) {
    memory = {.used_bytes = current.used,
              .total_bytes = current.total,
              .reserved_bytes = current.reserved};
  } else if (result != NVML_ERROR_GPU_IS_LOST && nvml.memory_v1) {
    nvmlMemory_t old{};
    const nvmlReturn_t newer_result = std::exchange(result, nvml.memory_v1(device, &old));
    if (result == NVML_SUCCESS) log.succeeded("memory_reserved_bytes", newer_result);
    memory = {.used_bytes = old.used, .total_bytes = old.total, .used_includes_reserved = true};
  }
  if (result == NVML_ERROR_NOT_SUPPORTED ||
      (result == NVML_SUCCESS && is_host_memory(*memory.total_bytes))) {
    log.explain("memory_total_bytes", "this GPU shares the host's memory");
    return {.shared_pool_bytes = host_memory_bytes()};
  }
  log.succeeded("memory_total_bytes", result);
  if (!log.succeeded("memory_used_bytes", result)) return {};
  if (*memory.total_bytes == 0 || *memory.total_bytes > highest_memory_bytes) {
    log.reject("memory_total_bytes", static_cast<double>(*memory.total_bytes));
    log.explain("memory_used_bytes", "the total is impossible");
    return {};
  }
  for (const auto& [reading, part] : {std::pair{"memory_used_bytes", &memory.used_bytes},
                                      std::pair{"memory_reserved_bytes", &memory.reserved_bytes}}) {
    if (*part <= memory.total_bytes) continue;
    log.reject(reading, static_cast<double>(**part));
    part->reset();
  }
  return memory;
}

std::optional<std::vector<MigDevice>> read_mig_devices(const Nvml& nvml, nvmlDevice_t device,
                                                       ReadingLog& log) {
  unsigned mode = 0;
  unsigned pending_mode = 0;
  if (nvml_call(nvml.mig_mode, device, &mode, &pending_mode) != NVML_SUCCESS ||
      mode != NVML_DEVICE_MIG_ENABLE) {
    return std::nullopt;
  }
  std::vector<MigDevice> devices;
  unsigned slots = 0;
  if (!log.succeeded("mig_instances", nvml_call(nvml.max_mig_devices, device, &slots)) ||
      !log.plausible("mig_instances", slots, 0, 1024)) {
    return devices;
  }
  for (unsigned slot = 0; slot < slots; ++slot) {
    MigDevice mig{};
    MigInstance& instance = mig.instance;
    nvmlReturn_t result = nvml_call(nvml.mig_device_by_index, device, slot, &mig.handle);
    if (result == NVML_ERROR_NOT_FOUND) continue;
    if (result == NVML_SUCCESS) {
      result = nvml_call(nvml.gpu_instance_id, mig.handle, &instance.gpu_instance);
    }
    if (result == NVML_SUCCESS) {
      result = nvml_call(nvml.compute_instance_id, mig.handle, &instance.compute_instance);
    }
    if (!log.succeeded("mig_instances", result)) continue;
    // An instance's gaps must not be told as its parent's.
    ReadingLog own_log{nvml};
    instance.model = read_driver_text(own_log, "model", nvml.name, mig.handle);
    instance.uuid = read_driver_text(own_log, "uuid", nvml.uuid, mig.handle);
    instance.memory = read_memory(nvml, mig.handle, own_log);
    if (!own_log.missing().empty()) log.explain("mig_instances", own_log.missing().front().reason);
    devices.push_back(std::move(mig));
  }
  return devices;
}

GpuMemory memory_of_instances(const std::vector<MigInstance>& instances) {
  GpuMemory sum;
  std::set<std::uint32_t> counted;
  for (const MigInstance& instance : instances) {
    if (!counted.insert(instance.gpu_instance).second) continue;
    if (!instance.memory.used_bytes || !instance.memory.total_bytes) return {};
    sum.used_bytes = sum.used_bytes.value_or(0) + *instance.memory.used_bytes;
    sum.total_bytes = sum.total_bytes.value_or(0) + *instance.memory.total_bytes;
    sum.used_includes_reserved |= instance.memory.used_includes_reserved;
  }
  return sum;
}

}  // namespace gpuwhy
