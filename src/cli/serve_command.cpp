#include "cli/serve_command.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "cli/metrics_flags.hpp"
#include "cli/number_flag.hpp"
#include "cli/terminal.hpp"
#include "serve/exporter.hpp"
#include "serve/http/listening_socket.hpp"

namespace gpuwhy {
namespace {

constexpr const char* usual_kubelet_socket = "/var/lib/kubelet/pod-resources/kubelet.sock";

MetricsNames names_in(const std::string& list) {
  MetricsNames names{false, false, false};
  for (const std::string& name : CLI::detail::split(list, ',')) {
    if (name != "triton" && name != "dcgm" && name != "gpuwhy") {
      throw CLI::ValidationError{"--metrics-names",
                                 fmt::format("'{}' is not triton, dcgm or gpuwhy", name)};
    }
    (name == "triton" ? names.triton : name == "dcgm" ? names.dcgm : names.gpuwhy) = true;
  }
  return names;
}

/// Tells of each problem once when it begins, and once when it ends.
void log_changes(const Health& before, const Health& now) {
  for (const auto& [subject, problem] : now.problems) {
    if (!before.problems.contains(subject)) print_message(problem);
  }
  for (const auto& [subject, problem] : before.problems) {
    if (!now.problems.contains(subject)) print_message(subject + " answers again.");
  }
}

/// There is nothing to save, and an orderly end could wait for a driver that hangs.
void exit_on_signals() {
  for (const int signal : {SIGTERM, SIGINT}) {
    std::signal(signal, [](int) { std::_Exit(exit_status::success); });
  }
  std::signal(SIGPIPE, SIG_IGN);
}

[[noreturn]] int serve_forever(EndpointOptions options) {
  if (options.kubelet_socket == "off") options.kubelet_socket.clear();
  validate(options);
  exit_on_signals();
  ListeningSocket listening{options.address, options.port};
  const Exporter exporter{options,
                          std::move(listening.socket),
                          {.owns_driver = true, .start_timeout = std::chrono::seconds{1}}};
  print_message(fmt::format("serving {}/metrics", listening.url));
  const std::chrono::milliseconds interval(options.metrics.metrics_interval_ms);
  for (Health before;; std::this_thread::sleep_for(interval)) {
    Health now = exporter.health();
    log_changes(before, now);
    before = std::move(now);
  }
}

}  // namespace

Command add_serve_command(CLI::App& app) {
  const auto options = std::make_shared<EndpointOptions>();
  options->kubelet_socket = usual_kubelet_socket;
  CLI::App* command = app.add_subcommand("serve", "Export the GPUs' metrics to Prometheus");
  add_endpoint_flags(*command, *options)->default_str(std::to_string(options->port));
  command
      ->add_option_function<std::string>(
          "--metrics-names",
          [options](const std::string& list) { options->names = names_in(list); },
          "Whose names to serve the figures under")
      ->type_name("LIST")
      ->default_str("triton,dcgm,gpuwhy");
  add_whole_number_flag(
      *command, "--idle-after-s", 0, UINT32_MAX,
      [options](std::uint64_t seconds) { options->idle_after_s = seconds; },
      "Flag a GPU that has been held without work for this long")
      ->type_name("S")
      ->default_str(std::to_string(options->idle_after_s));
  command
      ->add_option("--kubelet-socket", options->kubelet_socket,
                   "Kubelet's pod-resources socket, used if it exists; or off")
      ->type_name("PATH")
      ->capture_default_str();
  command
      ->add_option("--slurm-allocations", options->slurm_allocations,
                   "The folder in which a Slurm prolog lists each job's GPUs")
      ->type_name("DIR");
  add_metrics_flags(*command, options->metrics);
  return {command, [options] { return serve_forever(*options); }};
}

}  // namespace gpuwhy
