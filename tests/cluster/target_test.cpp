#include "cluster/target.h"

#include <catch2/catch.hpp>

#include "base/files.h"
#include "cluster/cassandra/configuration.h"
#include "cluster/server_info.h"
#include "tests/support/paths.h"
#include "topology/layout.h"

namespace faultline {
namespace {

TEST_CASE("a target has the control for each of its capabilities, and no other") {
  ClusterConfig config{.target = GENERATE("sim", "local", "riak.toml"),
                       .layout = parse_topology("dc1:1")};
  const bool is_riak = config.target == "riak.toml";
  if (is_riak) config.http_contacts = {{"127.0.0.1", 1}};
  const TargetProfile profile = get_target_profile(config);
  const std::unique_ptr<Target> target = make_target(config);
  const TargetControls controls = target->get_controls();
  const std::set<Capability>& capabilities = profile.capabilities;
  CHECK((controls.process != nullptr) == capabilities.contains(Capability::kill));
  CHECK((controls.network != nullptr) == capabilities.contains(Capability::partition));
  CHECK((controls.clock != nullptr) == capabilities.contains(Capability::clock));
  CHECK((controls.disk != nullptr) == capabilities.contains(Capability::disk_faults));
  CHECK((controls.admin != nullptr) == capabilities.contains(Capability::admin));
  CHECK((controls.membership != nullptr) == capabilities.contains(Capability::membership));
  CHECK(profile.is_existing_cluster == is_riak);
  CHECK(get_server_info(config).product == (is_riak ? "riak" : "bundled"));
}

TEST_CASE("cassandra.yaml quotes text, and keeps numbers, booleans and collections") {
  const testing::TestDirectory directory;
  cassandra::write_node_configuration(
      {.node_info = {"dc1", "rack1", {-1, 2}},
       .settings = {{"cluster_name", R"(it's "a": #1\)"},
                    {"concurrent_reads", "16"},
                    {"dynamic_snitch", "false"},
                    {"commitlog_compression", "[{class_name: LZ4Compressor}]"},
                    {"hinted_handoff_disabled_datacenters", "eu,us"}},
       .directory = directory.get_path()});
  const std::string yaml = read_file(directory.get_path() / "cassandra.yaml");
  for (const std::string line :
       {R"(cluster_name: "it's \"a\": #1\\")", "concurrent_reads: 16", "dynamic_snitch: false",
        "commitlog_compression: [{class_name: LZ4Compressor}]",
        R"(hinted_handoff_disabled_datacenters: ["eu","us"])", R"(initial_token: "-1,2")"}) {
    CHECK_THAT(yaml, Catch::Contains(line + '\n'));
  }
}

}  // namespace
}  // namespace faultline
