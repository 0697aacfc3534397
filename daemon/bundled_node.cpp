#include "daemon/bundled_node.h"

#include <memory>
#include <random>

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cluster/local/admin_api.h"
#include "cluster/riak/http_api.h"
#include "internode/socket_transport.h"
#include "platform/temporary_directory.h"
#include "runtime/real/disk.h"
#include "topology/kv/config.h"

namespace faultline {

void run_bundled_node(const BundledNodeOptions& options) {
  const server::NodeConfig& config = options.node;
  // The admin API has no password, so it listens only on loopback.
  const Endpoint admin{config.cql.address.starts_with("127.") ? config.cql.address : "127.0.0.1",
                       options.admin_port};

  std::optional<TemporaryDirectory> temporary_directory;
  if (!options.data_directory) temporary_directory.emplace();
  const std::filesystem::path data_directory =
      temporary_directory ? temporary_directory->get_path() : *options.data_directory;
  // In a subdirectory, because the server owns every file directly in the data directory.
  if (!options.clock_file) make_directory(data_directory / "clock");
  ClockFile clock(options.clock_file.value_or(data_directory / "clock/offset"));

  spdlog::logger log("node", std::make_shared<spdlog::sinks::stderr_sink_st>());
  log.set_pattern("%Y-%m-%d %T.%e %v");
  const auto loop = make_real_loop(
      {.seed = std::uint64_t{std::random_device()()} << 32 | config.address,
       .log = [&](std::string_view line) { log.info("{}", escape_control_characters(line)); },
       .clock_offset = [&] { return clock.get_offset(); }});
  const auto disk = make_real_disk(*loop, data_directory);
  const auto transport =
      internode::make_socket_transport(*loop, config.cql.address, config.address);
  server::Node node(config, *loop, *disk, *transport);
  const auto api = serve_http(*loop, admin, [&](const IncomingHttpRequest& call) {
    local::handle_admin_request(call, node, clock);
  });
  const kv::Flavor* flavor = kv::find_flavor(config.settings);
  std::unique_ptr<Listener> riak_api;
  if (flavor != nullptr && flavor->uses_http) {
    const Endpoint http_endpoint{config.cql.address, options.http_port};
    riak_api = riak::serve_http_api(*loop, http_endpoint, config.cql);
    loop->write_log(
        fmt::format("Riak's HTTP API on http://{}:{}", http_endpoint.address, http_endpoint.port));
  }
  loop->write_log(fmt::format("{} on {}:{}, admin API on http://{}:{}/status, data in {}{}",
                              flavor == nullptr ? "CQL" : "client port", config.cql.address,
                              config.cql.port, admin.address, admin.port, data_directory.string(),
                              temporary_directory ? " until this node stops" : ""));
  try {
    loop->run_until([] { return false; });
  } catch (const InterruptedError&) {
    loop->write_log("stopped");
  }
}

}  // namespace faultline
