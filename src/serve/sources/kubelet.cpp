#include "serve/sources/kubelet.hpp"

#include <protozero/pbf_reader.hpp>

#include "serve/sources/grpc_call.hpp"
#include "support/text.hpp"

namespace gpuwhy {
namespace {

// Field numbers in k8s.io/kubelet's podresources/v1/api.proto.
constexpr unsigned response_pods = 1;
constexpr unsigned pod_name = 1;
constexpr unsigned pod_namespace = 2;
constexpr unsigned pod_containers = 3;
constexpr unsigned container_name = 1;
constexpr unsigned container_devices = 2;
constexpr unsigned devices_ids = 2;

constexpr std::size_t longest_kubernetes_name = 253;
constexpr std::size_t most_pod_devices = 4096;

std::vector<std::string_view> repeated_field(std::string_view message, unsigned number) {
  std::vector<std::string_view> values;
  protozero::pbf_reader reader{message.data(), message.size()};
  while (reader.next(number, protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view value = reader.get_view();
    values.emplace_back(value.data(), value.size());
  }
  return values;
}

std::string name_field(std::string_view message, unsigned number) {
  const std::vector<std::string_view> values = repeated_field(message, number);
  return values.empty() ? "" : printable(values.back().substr(0, longest_kubernetes_name));
}

void add_devices_of(std::string_view container, const Workload& holder,
                    std::vector<Allocation>& allocations) {
  for (const std::string_view devices : repeated_field(container, container_devices)) {
    // Resources can be renamed, so the ids are the surer sign.
    for (const std::string_view id : repeated_field(devices, devices_ids)) {
      if (!id.starts_with("GPU-") && !id.starts_with("MIG-") && !id.starts_with("nvidia")) continue;
      if (allocations.size() == most_pod_devices) throw Error{"it lists over 4,096 GPU devices"};
      allocations.push_back({std::string{id.substr(0, longest_kubernetes_name)}, holder});
    }
  }
}

}  // namespace

std::vector<Allocation> ask_kubelet(const std::string& socket_path, const StopSignal& stop) try {
  const std::string response = call_grpc(socket_path, "/v1.PodResourcesLister/List", stop);
  std::vector<Allocation> allocations;
  for (const std::string_view pod : repeated_field(response, response_pods)) {
    Workload holder{.pod_namespace = name_field(pod, pod_namespace),
                    .pod = name_field(pod, pod_name)};
    for (const std::string_view container : repeated_field(pod, pod_containers)) {
      holder.container = name_field(container, container_name);
      add_devices_of(container, holder, allocations);
    }
  }
  return allocations;
} catch (const protozero::exception&) {
  throw Error{"the answer is malformed"};
}

}  // namespace gpuwhy
