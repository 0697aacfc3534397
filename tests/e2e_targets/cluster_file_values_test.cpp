#include <fmt/core.h>

#include "cluster/existing/member.h"
#include "cluster/existing/settings.h"
#include "cluster/existing/templates.h"
#include "tests/e2e_targets/daemon_cluster_fixture.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

struct TemplateFixture {
  TemplateFixture() {
    // Like the real one, this ssh joins the arguments after the destination for another shell.
    directory.create_file(
        "ssh", "#!/bin/sh\nwhile [ \"$1\" != host ]; do shift; done\nshift\nexec sh -c \"$*\"\n");
    permissions(ssh, std::filesystem::perms::owner_all);
  }

  std::string run_script(const std::string& script, const std::string& value) const {
    return expect_exit_code(0, {"sh", "-c", existing::expand_script(script, {{"dc", value}}, file)},
                            directory);
  }
  std::string run_program(const Arguments& arguments, const std::string& value) const {
    return expect_exit_code(0, existing::expand_arguments(arguments, {{"dc", value}}, file),
                            directory);
  }

  TestDirectory directory;
  std::string ssh = directory.get_path() / "ssh";
  existing::ClusterFile file{.name = "a.toml"};
};

TEST_CASE_METHOD(TemplateFixture, "a value is data whatever quotes surround it") {
  const std::string value = GENERATE("eu", "$(echo run)", "`echo run` $HOME",
                                     "it's \"x\"; echo run", "a\\", "*  \n# b", "'; echo run; '");
  for (const char* script : {
           "printf %s {dc}",
           "printf %s \"{dc}\"",
           "printf %s '{dc}'",
           "# don't\nprintf %s \"$(printf %s '{dc}')\"",
           "n=$((1 + 1)); : `true` \\' \"'\"; (printf %s \"{dc}\")",
           "case a in a) printf %s '{dc}';; esac",
           "sh -c 'printf %s {dc}'",
           "sh -ec \"printf %s '{dc}'\"",
           "sh -c 'printf %s \"$1\"' sh {dc}",
           "eval printf %s {dc}",
           "./ssh -p 22 -oA=b host printf %s {dc} 2>&1",
           "./ssh host \"sh -c 'printf %s \\\"{dc}\\\"'\"",
           "./ssh host true >/dev/null; printf %s {dc}",
           "value={dc}; printf %s \"`printf %s \"$value\"`\"",
       }) {
    CHECK(run_script(script, value) == value);
  }
  for (const Arguments& arguments : {Arguments{"printf", "%s", "{dc}"},
                                     {"sh", "-c", "printf %s \"{dc}\""},
                                     {ssh, "-i", "{dc}", "host", "printf", "%s", "{dc}"},
                                     {ssh, "host", "printf %s '{dc}'"}}) {
    CHECK(run_program(arguments, value) == value);
  }
}

TEST_CASE_METHOD(TemplateFixture, "a list of addresses is one word in a script") {
  for (const char* script : {"printf [%s] {dc}", "printf [%s] '{dc}'", "printf [%s] \"{dc}\"",
                             "sh -c \"printf [%s] {dc}\""}) {
    CHECK(run_script(script, "10.0.0.1 10.0.0.2") == "[10.0.0.1 10.0.0.2]");
  }
  CHECK(run_program({ssh, "host", "printf", "[%s]", "{dc}"}, "a b") == "[a][b]");
}

TEST_CASE_METHOD(TemplateFixture,
                 "a value with metacharacters is rejected where quotes do not apply") {
  for (const char* script :
       {"sh <<END\necho {dc}\nEND", "echo `echo {dc}`", "echo $(({dc}))", "echo \\{dc}",
        "sh -c 'echo `echo {dc}`'", "echo \"echo {dc}\" | /bin/sh"}) {
    CHECK_THROWS_WITH(run_script(script, "$(echo run)"), Contains("{dc} has shell metacharacters"));
    CHECK_NOTHROW(existing::expand_script(script, {{"dc", "1"}}, file));
  }
}

TEST_CASE("IPv6 addresses are bracketed in URLs, and match in any spelling") {
  const existing::ClusterFile file;
  const existing::TemplateVariables variables{{"address", "fd00:0:0:0:0:0:0:1"}, {"dc", "a/b"}};
  for (const char* url : {"http://{address}:80/{dc}", "http://[{address}]:80/{dc}"}) {
    CHECK(existing::expand_url(url, variables, file) == "http://[fd00:0:0:0:0:0:0:1]:80/a%2Fb");
  }
  for (const char* key : {"fd00:0:0:0:0:0:0:1", "FD00::1", "[fd00::0001]"}) {
    CHECK(existing::normalize_node_key(key) == "fd00::1");
  }
  CHECK(existing::normalize_node_key("[fd00:0::1]:9042") == "[fd00::1]:9042");
  CHECK(existing::normalize_node_key("10.0.0.1:9042") == "10.0.0.1:9042");
}

TEST_CASE("where nodes differ, the least safe setting is recorded") {
  const Settings safe = existing::select_checked_settings({
      {"commitlog_sync", "batch"},
      {"commitlog_sync_period", "0ms"},
      {"commitlog_disk_access_mode", "legacy"},
      {"transparent_data_encryption_options.enabled", "false"},
      {"hinted_handoff_enabled", "true"},
      {"max_hint_window", "3h"},
      {"server_encryption_options.keystore_password", "secret"},
  });
  const Settings unsafe{{"commitlog_sync", "periodic"},
                        {"commitlog_sync_period", "10s"},
                        {"commitlog_disk_access_mode", "direct"},
                        {"commitlog_compression", "LZ4Compressor"},
                        {"commitlog_encryption", "true"},
                        {"hinted_handoff_enabled", "false"},
                        {"max_hint_window", "5m"}};
  Arguments differing_names;
  CHECK(existing::merge_least_safe({safe, unsafe}, differing_names) == unsafe);
  CHECK(differing_names.size() == 6);
  CHECK(existing::merge_least_safe({unsafe, safe}, differing_names) == unsafe);
  CHECK(existing::select_non_stock_settings(safe, false) == Settings{{"commitlog_sync", "batch"}});
}

TEST_CASE("commands inherit no secret") {
  const DaemonClusterFixture cluster("dc1:1");
  cluster.replace_keys({"flush"},
                       "flush = 'env >environment'\nexec = ['env']\n"
                       "username = 'tester'\npassword_env = 'DB_PASSWORD'");
  const Arguments secrets{"env", "DB_PASSWORD=secret", "HOOK=http://" + cluster.address,
                          "KEPT=yes"};
  expect_exit_code(0,
                   secrets + make_faultline_command(
                                 "run --target other.toml --nemesis admin:flush --time-limit 1 "
                                 "--webhook env:HOOK"),
                   cluster.directory);
  CHECK_THAT(read_file(cluster.directory.get_path() / "environment"),
             Contains("KEPT=yes") && !Contains("DB_PASSWORD") && !Contains("HOOK="));
}

}  // namespace
}  // namespace faultline::testing
