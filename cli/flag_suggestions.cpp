#include "cli/flag_suggestions.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

// Flags of cqlsh, cassandra-stress, Jepsen and elle-cli.
struct FlagSynonyms {
  std::string_view synonyms;  // separated by spaces
  std::string_view flag;      // the suggestion applies to commands that have this flag
  std::string_view suggestion;
};

constexpr auto flag_synonyms = std::to_array<FlagSynonyms>({
    {"consistency consistency-level cl", "read-consistency",
     "--read-consistency and --write-consistency"},
    {"consistency consistency-model consistency-models", "isolation", "--isolation"},
    {"read-cl", "read-consistency", "--read-consistency"},
    {"write-cl", "write-consistency", "--write-consistency"},
    {"serial-cl", "serial-consistency", "--serial-consistency"},
    {"host hosts contact contact-point contact-points port user username password", "target",
     "--target FILE.toml, with a cluster file that has the contact points and the login"},
    {"node nodes nodes-file", "topology",
     "--topology dc1:3 for the node count, or --target FILE.toml for an existing cluster"},
    {"replication-factor", "rf", "--rf"},
    {"duration", "time-limit", "--time-limit"},
    {"threads clients", "concurrency", "--concurrency"},
    {"fault faults", "nemesis", "--nemesis"},
    {"output directory", "out", "--out"},
});

}  // namespace

std::string format_unknown_flag_error(std::string_view argument,
                                      const std::vector<FlagDefinition>& flags) {
  const std::string_view name =
      argument.substr(std::min(argument.find_first_not_of('-'), argument.size()));
  for (const FlagSynonyms& entry : flag_synonyms) {
    if (!contains(flags, entry.flag, &FlagDefinition::name)) continue;
    for (const std::string& synonym : split_text(entry.synonyms, ' ')) {
      if (is_same_name(synonym, name))
        return fmt::format("unknown flag '{}'; use {}", argument, entry.suggestion);
    }
  }
  std::vector<std::string> flag_names;
  for (const FlagDefinition& flag : flags) flag_names.push_back("--" + flag.name);
  return format_unknown_name_error("flag", argument, flag_names);
}

}  // namespace faultline
