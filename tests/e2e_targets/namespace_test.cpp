#include <csignal>

#include "tests/e2e_targets/commands.h"

// On the cluster of scripts/namespace-cluster.sh. FAULTLINE_NAMESPACES names one that is up
// already.
namespace faultline::testing {
namespace {

using Catch::Contains;

class NamespaceCluster {
 public:
  // `variables` are the script's options, as NAME=VALUE.
  explicit NamespaceCluster(const Arguments& variables = {}) {
    if (external_directory_ == nullptr)
      expect_exit_code(0, Arguments{"env"} + variables + make_script_command("up"), directory);
  }
  ~NamespaceCluster() {
    if (external_directory_ == nullptr)
      TestProcess(make_script_command("down"), directory.get_path()).wait_for_exit();
  }

  Arguments wrap_in_namespace(const Arguments& command) const {
    return make_script_command("in") + command;
  }
  Arguments make_run_command(const std::string& file, std::string_view flags) const {
    return wrap_in_namespace(
        make_faultline_command("run --target " + (cluster_directory_ / file).string()) +
        split_text(flags, ' '));
  }
  // Writes other.toml: cluster.toml with one piece of text replaced.
  void write_variant_file(const std::string& from, const std::string& to) const {
    std::string text = read_file(cluster_directory_ / "cluster.toml");
    write_file(cluster_directory_ / "other.toml", text.replace(text.find(from), from.size(), to));
  }
  std::string run_cluster_action(int code, const std::string& action) const {
    return expect_exit_code(code,
                            wrap_in_namespace(make_faultline_command("cluster " + action) +
                                              Arguments{cluster_directory_ / "cluster.toml"}),
                            directory);
  }
  bool is_partitioned() const {
    return std::ranges::any_of(
        Arguments{"10.77.0.1", "10.77.0.2", "10.77.0.3"}, [&](const std::string& node) {
          const Arguments list{
              "ip",
              "netns",
              "exec",
              std::string(trim_whitespace(read_file(cluster_directory_ / "network"))) + '-' + node,
              "nft",
              "list",
              "ruleset"};
          return expect_exit_code(0, list, directory).find("expires") != std::string::npos;
        });
  }
  std::string read_password() const {
    return std::string(trim_whitespace(read_file(cluster_directory_ / "password")));
  }

  TestDirectory directory;

 private:
  Arguments make_script_command(const std::string& action) const {
    return {get_source_directory() / "scripts/namespace-cluster.sh", action, cluster_directory_};
  }

  const char* external_directory_ = std::getenv("FAULTLINE_NAMESPACES");
  std::filesystem::path cluster_directory_ =
      external_directory_ == nullptr ? directory.get_path() / "staging" : external_directory_;
};

void check_error_messages(const NamespaceCluster& namespace_cluster) {
  const auto get_error_output = [&](int code, const std::string& from, const std::string& to) {
    namespace_cluster.write_variant_file(from, to);
    return expect_exit_code(code,
                            namespace_cluster.make_run_command("other.toml", "--time-limit 1"),
                            namespace_cluster.directory);
  };
  CHECK_THAT(get_error_output(254, "CASSANDRA_PASSWORD", "PATH"),
             Contains("cannot log in as tester"));
  CHECK_THAT(get_error_output(254, "ca.pem", "client.pem"), Contains("certificate is not trusted"));
  CHECK_THAT(get_error_output(254, "tls = {", "tls = { name = 'db.example',"),
             Contains("certificate is not for db.example"));
  CHECK_THAT(get_error_output(255, R"("10.77.0.1", "10.77.0.2")", "'10.77.0.254'"),
             Contains("no contact point responds") && Contains("10.77.0.254:9042"));
  CHECK_THAT(get_error_output(255, R"("ssh",)", R"("ssh", "-p", "23",)"),
             Contains("exec (ssh -p 23") && Contains("Connection refused"));
  CHECK_THAT(get_error_output(254, "tester", "tenant"), Contains("GRANT CREATE ON ALL KEYSPACES"));
}

constexpr std::string_view long_partition =
    "--nemesis partition:one --nemesis-interval 10m --time-limit 40";

void check_interrupt(const NamespaceCluster& namespace_cluster) {
  TestProcess run(namespace_cluster.make_run_command("tenant.toml", long_partition),
                  namespace_cluster.directory.get_path());
  REQUIRE(wait_until([&] { return namespace_cluster.is_partitioned(); }));
  CHECK(count_processes(namespace_cluster.read_password()) == 0);
  run.send_signal(SIGINT);
  const ProcessResult exit = run.wait_for_exit();
  CHECK(exit.code == 2);
  CHECK_FALSE(namespace_cluster.is_partitioned());
  CHECK_THAT(exit.out + exit.err, Contains("interrupted") && !Contains("cleanup") &&
                                      !Contains(namespace_cluster.read_password()));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           namespace_cluster.directory.get_path() / "store")) {
    if (entry.is_regular_file())
      CHECK(read_file(entry.path()).find(namespace_cluster.read_password()) == std::string::npos);
  }
}

TEST_CASE("an existing cluster is reached with passwords, TLS and ssh", "[.namespaces]") {
  const NamespaceCluster namespace_cluster;
  check_error_messages(namespace_cluster);
  check_interrupt(namespace_cluster);
}

TEST_CASE("an existing cluster goes through all faults", "[.namespaces]") {
  const NamespaceCluster namespace_cluster;
  CHECK_THAT(expect_exit_code(0,
                              namespace_cluster.make_run_command(
                                  "cluster.toml", "--nemesis partition,kill,pause,admin --json"),
                              namespace_cluster.directory),
             Contains("\"anomalies\": []"));
  CHECK_THAT(expect_exit_code(0,
                              namespace_cluster.make_run_command(
                                  "tenant.toml",
                                  "--nemesis partition --read-consistency one --write-consistency "
                                  "one --time-limit 30 --json"),
                              namespace_cluster.directory),
             Contains("\"name\": \"stale-read\"") && Contains("\"name\": \"non-monotonic-read\""));
}

TEST_CASE("faults without effect are not counted on Cassandra as pid 1, with TLS on its own port",
          "[.namespaces]") {
  const NamespaceCluster namespace_cluster({"TLS_PORT=9142", "PID_NAMESPACES=1"});
  const auto run_with_keys = [&](int code, const std::string& lines, const std::string& fault) {
    namespace_cluster.write_variant_file("deadline", lines + "\ndeadline");
    return expect_exit_code(code,
                            namespace_cluster.make_run_command(
                                "other.toml", "--time-limit 4 --json --nemesis " + fault),
                            namespace_cluster.directory);
  };
  const std::string signal =
      "nsenter -p -m -t $(ss -Hltnp sport = :7000 | grep -Po \"pid=\\K\\d+\") kill";
  CHECK_THAT(run_with_keys(2, "kill = '" + signal + " -KILL 1'", "kill:one"),
             Contains("no observed effect"));
  CHECK_THAT(run_with_keys(2, "pause = '" + signal + " -STOP 1'", "pause:one"),
             Contains("no observed effect"));
  CHECK_THAT(run_with_keys(2, "partition = 'true'\nheal = 'true'", "partition:one"),
             Contains("no observed effect"));
}

TEST_CASE("an existing cluster heals by itself when the harness dies", "[.namespaces]") {
  const NamespaceCluster namespace_cluster;
  TestProcess run(namespace_cluster.make_run_command("cluster.toml", long_partition),
                  namespace_cluster.directory.get_path());
  REQUIRE(wait_until([&] { return namespace_cluster.is_partitioned(); }));
  run.send_signal(SIGKILL);
  run.wait_for_exit();
  CHECK_THAT(namespace_cluster.run_cluster_action(0, "status"), Contains("Locked by"));
  std::this_thread::sleep_for(std::chrono::seconds(25));  // the file's deadline is 20 s
  CHECK_FALSE(namespace_cluster.is_partitioned());
  CHECK_THAT(namespace_cluster.run_cluster_action(0, "heal"), Contains("dropped the tables"));
  CHECK_THAT(namespace_cluster.run_cluster_action(0, "status"),
             !Contains("Locked") && !Contains("Recorded fault"));
}

}  // namespace
}  // namespace faultline::testing
