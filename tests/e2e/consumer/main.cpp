#include <gpuwhy/gpuwhy.hpp>
#include <iostream>

int main() {
  gpuwhy::Monitor monitor{gpuwhy::MetricsOptions{.metrics_interval_ms = 200}};
  monitor.count(32);
  std::cout << monitor.stats().generate_report() << '\n';
  for (const gpuwhy::GpuInfo& gpu : gpuwhy::list_gpus()) std::cout << gpu << '\n';
  const gpuwhy::MetricsEndpoint endpoint{{.port = 0}};
  return endpoint.page().find("gpuwhy_operations_total 0") == std::string::npos ? 1 : 0;
}
