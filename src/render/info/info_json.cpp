#include "render/info/gpu_verdict.hpp"
#include "render/info/info_formats.hpp"
#include "render/info/info_wording.hpp"
#include "render/json_fields.hpp"
#include "render/json_writer.hpp"

namespace gpuwhy {
namespace {

void write_info_host(JsonWriter& json, const HostSample& host) {
  json.text_or_null("cpu_model", host.cpu_model);
  json.field("cpu_count", host.cpu_count);
  json.field("usable_cpu_cores", host.usable_cpu_cores);
  json.field("cpu_utilization", host.cpu_utilization);
  json.field("memory_used_bytes", host.memory_used_bytes);
  json.field("memory_total_bytes", host.memory_total_bytes);
  json.field("cgroup_cpu_cores", host.cgroup_cpu_cores);
  json.field("cgroup_memory_used_bytes", host.cgroup_memory_used_bytes);
  json.field("cgroup_memory_limit_bytes", host.cgroup_memory_limit_bytes);
}

void write_info_activity(JsonWriter& json, const ActivityWindow& window) {
  if (window.length.count() == 0) return json.key("activity").null();
  json.key("activity").object([&] {
    json.field("window_s", to_seconds(window.length.count()));
    json.field("engine_active", window.engine_active);
    write_fields(json, window.means);
  });
}

void write_info_memory(JsonWriter& json, const GpuMemory& memory) {
  json.field("memory_used_bytes", memory.used_bytes);
  json.field("memory_total_bytes", memory.total_bytes);
  json.field("memory_reserved_bytes", memory.reserved_bytes);
  json.field("memory_used_includes_reserved", memory.used_includes_reserved);
  json.field("shared_memory_pool_bytes", memory.shared_pool_bytes);
}

void write_info_gauges(JsonWriter& json, const GpuSample& gpu) {
  json.field("gpu_utilization", gpu.utilization);
  json.field("memory_utilization", gpu.memory_utilization);
  json.field("power_w", gpu.power_w);
  json.field("power_limit_w", gpu.power_limit_w);
  json.field("energy_j", gpu.energy.counter_j);
  json.field("energy_covers_module", gpu.energy.covers_module);
  json.field("temperature_c", gpu.temperature_c);
  json.field("sm_clock_mhz", gpu.sm_clock_mhz);
  json.field("max_sm_clock_mhz", gpu.identity.max_sm_clock_mhz);
  json.field("memory_clock_mhz", gpu.memory_clock_mhz);
  json.key("throttle_reasons");
  if (gpu.throttle_reasons) {
    json.array(throttle_reason_names(*gpu.throttle_reasons),
               [&](std::string_view name) { json.value(name); });
  } else {
    json.null();
  }
  json.field("ecc_corrected_errors", gpu.ecc_corrected);
  json.field("ecc_uncorrected_errors", gpu.ecc_uncorrected);
}

void write_info_processes(JsonWriter& json, const GpuSample& gpu) {
  if (!gpu.processes) return json.key("processes").null();
  json.key("processes").objects(*gpu.processes, [&](const GpuProcess& process) {
    json.field("pid", process.pid);
    json.text_or_null("name", process.name);
    json.text_or_null("user", process.workload.user);
    json.text_or_null("slurm_job", process.workload.slurm_job);
    json.text_or_null("container_id", process.workload.container_id);
    json.text_or_null("pod_uid", process.workload.pod_uid);
    json.text_or_null("pod_namespace", process.workload.pod_namespace);
    json.text_or_null("pod", process.workload.pod);
    json.field("memory_bytes", process.memory_bytes);
    json.field("utilization", process.utilization);
    json.field("gpu_instance", process.gpu_instance);
    json.field("resolved", process.owner != ProcessOwner::unresolved);
  });
}

void write_info_gpu(JsonWriter& json, const GpuSample& gpu) {
  const GpuIdentity& identity = gpu.identity;
  json.field("index", identity.index);
  json.text_or_null("model", identity.model);
  json.text_or_null("uuid", identity.uuid);
  json.text_or_null("bus_id", identity.bus_id);
  json.field("minor_number", identity.minor_number);
  json.field("compute_capability", identity.compute_capability);
  json.field("status", name_of(gpu.status));
  json.text_or_null("problem", gpu.problem);
  json.key("verdict").object([&] {
    const GpuVerdict verdict = verdict_on(gpu);
    json.field("id", verdict.id);
    json.field("text", verdict.text);
  });
  write_info_memory(json, gpu.memory);
  write_info_gauges(json, gpu);
  write_info_activity(json, gpu.activity);
  write_info_processes(json, gpu);
  json.field("mig_enabled", gpu.mig_enabled);
  json.key("mig_instances").objects(gpu.mig_instances, [&](const MigInstance& instance) {
    json.text_or_null("model", instance.model);
    json.text_or_null("uuid", instance.uuid);
    json.field("gpu_instance", instance.gpu_instance);
    json.field("compute_instance", instance.compute_instance);
    json.field("memory_used_bytes", instance.memory.used_bytes);
    json.field("memory_total_bytes", instance.memory.total_bytes);
    write_info_activity(json, instance.activity);
  });
  json.key("missing").object([&] {
    for (const MissingReading& gap : gpu.missing) json.field(gap.reading, gap.reason);
  });
  json.field("rejected_readings", gpu.rejected_readings);
}

}  // namespace

std::string render_info_json(const MachineSample& machine) {
  JsonWriter json;
  json.object([&] {
    json.field("schema", 1);
    json.key("driver").object([&] {
      const DriverState& driver = machine.devices.driver;
      json.field("status", name_of(driver.status));
      json.text_or_null("version", driver.version);
      json.text_or_null("problem", driver.problem);
    });
    json.key("host").object([&] { write_info_host(json, machine.host.value_or(HostSample{})); });
    json.key("gpus").objects(machine.devices.gpus,
                             [&](const GpuSample& gpu) { write_info_gpu(json, gpu); });
  });
  return json.finish();
}

}  // namespace gpuwhy
