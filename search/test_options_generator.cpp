#include "search/test_options_generator.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/contains.h"
#include "checker/forbidden_anomalies.h"
#include "runner/database.h"
#include "runner/flags.h"
#include "search/config_presets.h"
#include "search/fault_generator.h"
#include "search/option_constraints.h"
#include "search/weighted_choice.h"

namespace faultline {
namespace {

// Real nodes start slowly, so this many consecutive seeds use the same cluster configuration.
constexpr std::uint64_t seeds_per_real_cluster = 12;

// A candidate of nullopt, or an empty setting, keeps the default.
template <class Value>
using WeightedCandidates = std::vector<WeightedValue<std::optional<Value>>>;
using SettingCandidates = std::vector<WeightedValue<std::string_view>>;

struct WriteReadLevels {
  ConsistencyLevel write;
  ConsistencyLevel read;
};

struct LoadTiming {
  double rate;
  Duration time_limit;
  Duration nemesis_interval;
};

template <class Value>
void set_if_absent(std::optional<Value>& option,
                   const std::optional<std::type_identity_t<Value>>& value) {
  if (!option) option = value;
}

WeightedCandidates<TopologySpec> list_topologies(const DatabaseTraits& traits, bool is_simulated) {
  const auto parse = parse_topology_spec;
  if (traits.has_numeric_quorums)
    return {{3, std::nullopt}, {2, parse("dc1:3")}, {1, parse("dc1:4")}, {1, parse("eu:3,us:2")}};
  if (!is_simulated) return {{6, parse("dc1:3")}, {1, parse("dc1:2+1+1")}, {1, parse("eu:2,us:2")}};
  return {{10, parse("dc1:3")},    {2, parse("dc1:4")},     {1, parse("dc1:5")},
          {1, parse("dc1:2+1+1")}, {1, parse("eu:3,us:3")}, {1, parse("eu:3,us:1")},
          {1, parse("eu:2,us:2")}};
}

// Prefers overlapping consistency levels: they guarantee the most, so they expose the most bugs.
std::vector<WeightedValue<WriteReadLevels>> list_levels(const DatabaseTraits& traits,
                                                        bool is_multi_dc) {
  using enum ConsistencyLevel;
  if (traits.has_numeric_quorums)
    return {{4, {quorum, quorum}}, {1, {all, one}}, {1, {one, all}}, {1, {one, one}}};
  if (is_multi_dc) {
    return {{8, {local_quorum, local_quorum}},
            {2, {each_quorum, local_quorum}},
            {3, {quorum, quorum}},
            {1, {all, local_one}},
            {1, {local_one, all}}};
  }
  return {{14, {quorum, quorum}}, {4, {all, one}},    {2, {one, all}}, {1, {all, all}},
          {1, {two, two}},        {1, {one, quorum}}, {1, {one, one}}, {1, {any, all}}};
}

// Each choice is made among the values that are compatible with the earlier ones.
class TestOptionsGenerator {
 public:
  TestOptionsGenerator(const SearchSpace& space, std::uint64_t seed)
      : space_(space),
        user_(space.user_options),
        database_(*space.environment.database),
        traits_(database_.get_traits()),
        is_simulated_(space.profile.capabilities.contains(Capability::virtual_time)),
        is_existing_(space.profile.is_existing_cluster),
        shares_cluster_(!is_simulated_ && !is_existing_ && traits_.supports_cql),
        options_(user_),
        random_(Random(seed).fork_generator()),
        cluster_random_(Random(seed / seeds_per_real_cluster).fork_generator()) {
    options_.seed = seed;
    set_if_absent(options_.topology, space.existing_topology);
    set_if_absent(options_.rf, space.existing_rf);
  }

  TestOptions generate_options() {
    if (shares_cluster_) shared_topology_ = draw_topology(cluster_random_, Workload());
    if (traits_.supports_cql) choose_preset();
    choose_workload();
    if (!is_existing_) {
      choose_topology();
      choose_node_settings(shares_cluster_ ? cluster_random_ : random_);
      choose_replication();
    }
    choose_data_options();
    choose_levels();
    choose_load();
    if (preset_ != nullptr) apply_preset_settings();
    if (!options_.faults)
      options_.faults = generate_fault_names(options_, space_.environment, space_.profile, random_);
    return std::move(options_);
  }

 private:
  void choose_preset() {
    const ForbiddenAnomalies forbidden(user_.forbid.value_or(""));
    std::vector<const ConfigPreset*> presets;
    std::vector<const ConfigPreset*> targeted;
    for (const ConfigPreset& preset : get_config_presets()) {
      presets.push_back(&preset);
      if (!preset.target_anomaly.empty() && forbidden.is_listed(preset.target_anomaly, ""))
        targeted.push_back(&preset);
    }
    if (!targeted.empty() && random_.next_bool(3, 4)) {
      apply_preset_if_compatible(*random_.pick_element(targeted));
    } else if (random_.next_bool(1, 2)) {
      apply_preset_if_compatible(*random_.pick_element(presets));
    }
  }

  void apply_preset_if_compatible(const ConfigPreset& preset) {
    if (user_.workload && !contains(preset.workloads, get_workload(user_).name)) return;
    if (space_.environment.custom_workload) return;
    if (!user_.faults && !are_faults_supported(*preset.options.faults, space_.profile)) return;
    TestOptions options = options_;
    set_if_absent(options.workload, random_.pick_element(preset.workloads));
    apply_default_options(options, preset.options);
    if (!can_run_workload(get_workload(options), options)) return;
    options_ = std::move(options);
    preset_ = &preset;
  }

  void apply_preset_settings() {
    for (const auto& [name, value] : preset_->table_options)
      set_setting(&SettingOverrides::table, name, value);
    if (preset_->disables_hints && is_simulated_)
      set_setting(&SettingOverrides::node, "hinted_handoff_enabled", "false");
  }

  void choose_workload() {
    std::vector<WeightedValue<const Workload*>> candidates;
    for (const Workload& workload : database_.get_workloads()) candidates.push_back({1, &workload});
    const auto drawn = draw_valid(random_, candidates, [&](const Workload* workload) {
      return options_.workload || can_run_workload(*workload, options_);
    });
    if (drawn) set_if_absent(options_.workload, (*drawn)->name);
    workload_ = &get_workload(options_);
  }

  bool can_run_workload(const Workload& workload, const TestOptions& options) const {
    const auto is_compatible = [&](const auto& candidate) {
      return is_topology_compatible(get_topology(candidate.value, workload), options, traits_);
    };
    // A workload with its own topology needs several datacenters, which is no reason to restart
    // real nodes.
    const auto& running_topology = is_existing_ ? space_.existing_topology : shared_topology_;
    if (!user_.workload && traits_.supports_cql && workload.defaults.topology && running_topology &&
        running_topology->datacenters.size() < 2) {
      return false;
    }
    return is_workload_compatible(workload, options, space_.profile) &&
           std::ranges::any_of(list_topology_candidates(workload, options), is_compatible);
  }

  WeightedCandidates<TopologySpec> list_topology_candidates(const Workload& workload,
                                                            const TestOptions& options) const {
    if (options.topology) return {{1, options.topology}};
    if (traits_.supports_cql && workload.defaults.topology && (is_simulated_ || user_.workload))
      return {{1, std::nullopt}};
    if (shared_topology_) return {{1, shared_topology_}};
    return list_topologies(traits_, is_simulated_);
  }

  std::optional<TopologySpec> draw_topology(Random& random, const Workload& workload) const {
    const auto is_compatible = [&](const std::optional<TopologySpec>& topology) {
      return is_topology_compatible(get_topology(topology, workload), options_, traits_);
    };
    const WeightedCandidates<TopologySpec> candidates =
        list_topology_candidates(workload, options_);
    return draw_valid(random, candidates, is_compatible).value_or(options_.topology);
  }

  void choose_topology() { options_.topology = draw_topology(random_, *workload_); }

  void choose_node_settings(Random& random) {
    const auto choose_setting = [&](const std::string& name, const SettingCandidates& candidates) {
      set_setting(&SettingOverrides::node, name, draw_weighted(random, candidates));
    };
    const bool needs_periodic_sync = user_.settings.node.contains("commitlog_sync_period");
    if (traits_.has_numeric_quorums) {
      choose_setting("commitlog_sync", {{needs_periodic_sync ? 0U : 7U, ""}, {1, "periodic"}});
      choose_setting("anti_entropy", {{1, ""}, {1, "off"}});
      choose_setting("vclock_limit", {{3, ""}, {1, "2"}});
      return;
    }
    choose_setting("hinted_handoff_enabled", {{3, ""}, {2, "false"}});
    choose_setting("commitlog_sync", {{1, ""}, {1, needs_periodic_sync ? "" : "batch"}});
    choose_setting("dynamic_snitch", {{3, ""}, {1, "false"}});
    choose_setting("num_tokens", {{4, ""}, {1, "1"}});
    if (space_.profile.is_bundled || user_.workload) return;
    // So that real nodes need no restart for another workload.
    for (const Workload& workload : database_.get_workloads()) {
      for (const auto& [name, value] : workload.node_settings)
        set_setting(&SettingOverrides::node, name, value);
    }
  }

  void choose_replication() {
    const auto apply_factor = [&](TestOptions& options, std::optional<int> factor) {
      if (!factor || user_.rf || user_.n || user_.replication) return;
      if (traits_.has_numeric_quorums) {
        options.n = factor;
      } else {
        options.rf = ReplicationFactors{.uniform = *factor};
      }
    };
    const auto is_compatible = [&](std::optional<int> factor) {
      TestOptions options = options_;
      apply_factor(options, factor);
      return is_replication_compatible(get_chosen_topology(), options, traits_);
    };
    const WeightedCandidates<int> factors{{12, std::nullopt}, {2, 2}, {1, 1}};
    apply_factor(options_, draw_valid(random_, factors, is_compatible).value_or(std::nullopt));
  }

  // The options of the table or bucket, which an existing cluster accepts too.
  void choose_data_options() {
    const auto choose_setting = [&](Settings SettingOverrides::* group, const std::string& name,
                                    const SettingCandidates& candidates) {
      set_setting(group, name, draw_weighted(random_, candidates));
    };
    if (traits_.supports_cql) {
      constexpr auto table = &SettingOverrides::table;
      choose_setting(table, "gc_grace_seconds", {{6, ""}, {1, "2"}, {1, "10"}});
      // An existing cluster may be Cassandra 3 or ScyllaDB, which lack this option.
      if (!is_existing_) choose_setting(table, "read_repair", {{9, ""}, {1, "NONE"}});
      choose_setting(table, "speculative_retry", {{6, ""}, {2, "ALWAYS"}, {1, "NONE"}});
    }
    if (traits_.has_numeric_quorums) {
      using enum kv::VersioningScheme;
      const WeightedCandidates<kv::VersioningScheme> schemes{
          {3, std::nullopt}, {1, lww}, {1, vv}, {1, dvv}};
      set_if_absent(options_.versioning, draw_weighted(random_, schemes));
      choose_setting(&SettingOverrides::node, "allow_mult", {{7, ""}, {1, "false"}});
      choose_setting(&SettingOverrides::node, "notfound_ok", {{3, ""}, {1, "false"}});
    }
  }

  void apply_levels(TestOptions& options, WriteReadLevels levels) const {
    if (traits_.has_numeric_quorums) {
      if (!options.write_consistency) set_if_absent(options.w, levels.write);
      if (!options.read_consistency) set_if_absent(options.r, levels.read);
      return;
    }
    set_if_absent(options.write_consistency, levels.write);
    if (!workload_->is_conditional) set_if_absent(options.read_consistency, levels.read);
  }

  void choose_levels() {
    const TopologySpec topology = get_chosen_topology();
    const bool is_multi_dc = topology.datacenters.size() > 1;
    const auto drawn =
        draw_valid(random_, list_levels(traits_, is_multi_dc), [&](WriteReadLevels levels) {
          TestOptions options = options_;
          apply_levels(options, levels);
          return is_replication_compatible(topology, options, traits_) &&
                 !(workload_->rejects_level_any && levels.write == ConsistencyLevel::any);
        });
    if (drawn) apply_levels(options_, *drawn);
    if (traits_.has_primary_quorums) choose_primary_quorums();
    if (!is_multi_dc || !traits_.supports_cql) return;
    if (workload_->is_conditional && !options_.read_consistency) {
      const WeightedCandidates<ConsistencyLevel> levels{{3, std::nullopt},
                                                        {1, ConsistencyLevel::local_serial}};
      set_if_absent(options_.serial_consistency, draw_weighted(random_, levels));
    }
    set_if_absent(options_.roam_probability,
                  draw_weighted(random_, WeightedCandidates<double>{{3, std::nullopt}, {1, 0.05}}));
  }

  void choose_primary_quorums() {
    if (random_.next_bool(1, 2)) {
      set_if_absent(options_.pw, options_.w);
      set_if_absent(options_.pr, options_.r);
    } else if (random_.next_bool(1, 4)) {
      set_if_absent(options_.dw, 1);
    }
  }

  // A simulated run has about 1,500 operations: either a short run at a high rate, or a run at a
  // low rate that is long enough for failure detection and hint replay.
  void choose_load() {
    using WeightedLoadTimings = std::vector<WeightedValue<LoadTiming>>;
    const WeightedLoadTimings simulated{
        {2, {200, 8s, 1s}}, {3, {75, 20s, 3s}}, {2, {25, 60s, 10s}}};
    const WeightedLoadTimings real_time{{2, {100, 30s, 3s}}, {1, {100, 60s, 10s}}};
    const LoadTiming timing = draw_weighted(random_, is_simulated_ ? simulated : real_time);
    set_if_absent(options_.rate, timing.rate);
    if (!options_.operation_limit) set_if_absent(options_.time_limit, timing.time_limit);
    set_if_absent(options_.nemesis_interval, timing.nemesis_interval);
    if (!traits_.supports_cql) return;

    const WeightedCandidates<Concurrency> concurrencies{{3, std::nullopt},
                                                        {1, Concurrency{4, true}}};
    set_if_absent(options_.concurrency, draw_weighted(random_, concurrencies));
    const WeightedCandidates<KeyDistribution> distributions{{4, std::nullopt},
                                                            {1, KeyDistribution::zipf}};
    set_if_absent(options_.key_distribution, draw_weighted(random_, distributions));
    // With server timestamps, a clock fault needs the nodes' clocks instead of the clients'.
    const bool can_use_server_timestamps =
        !user_.faults || space_.profile.capabilities.contains(Capability::clock);
    const WeightedCandidates<TimestampSource> sources{{4, std::nullopt},
                                                      {1, TimestampSource::server}};
    const std::optional<TimestampSource> source = draw_weighted(random_, sources);
    if (can_use_server_timestamps) set_if_absent(options_.timestamps, source);
  }

  void set_setting(Settings SettingOverrides::* group, const std::string& name,
                   std::string_view value) {
    if (!value.empty() && !(user_.settings.*group).contains(name))
      (options_.settings.*group)[name] = value;
  }

  const Workload& get_workload(const TestOptions& options) const {
    if (space_.environment.custom_workload) return *space_.environment.custom_workload;
    return database_.find_workload(options.workload.value_or(*get_default_options().workload));
  }

  static TopologySpec get_topology(const std::optional<TopologySpec>& option,
                                   const Workload& workload) {
    return option.value_or(workload.defaults.topology.value_or(*get_default_options().topology));
  }
  TopologySpec get_chosen_topology() const { return get_topology(options_.topology, *workload_); }

  const SearchSpace& space_;
  const TestOptions& user_;
  const Database& database_;
  DatabaseTraits traits_;
  bool is_simulated_;
  bool is_existing_;
  bool shares_cluster_;  // with the neighboring seeds
  TestOptions options_;
  Random random_;
  Random cluster_random_;
  std::optional<TopologySpec> shared_topology_;
  const ConfigPreset* preset_ = nullptr;
  const Workload* workload_ = nullptr;
};

}  // namespace

SearchSpace discover_search_space(const Database& database, const TestOptions& user_options) {
  SearchSpace space{user_options, discover_environment(database, user_options)};
  // The user's other options may be valid only together with generated ones.
  TestEnvironment environment = space.environment;
  environment.custom_workload = nullptr;
  const TestConfig baseline = resolve_test_config({.target = user_options.target,
                                                   .flavor = user_options.flavor,
                                                   .faults = std::vector<std::string>(),
                                                   .source = user_options.source},
                                                  environment);
  space.profile = get_target_profile(baseline.cluster);
  if (space.profile.is_existing_cluster)
    space.existing_topology = baseline.effective_options.topology;
  if (!baseline.table_prefix.empty()) space.existing_rf = baseline.effective_options.rf;
  return space;
}

TestOptions generate_test_options(const SearchSpace& space, std::uint64_t seed) {
  return TestOptionsGenerator(space, seed).generate_options();
}

}  // namespace faultline
