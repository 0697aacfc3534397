#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "checker/anomaly_collector.h"
#include "checker/budget.h"
#include "checker/txn/isolation.h"
#include "history/jepsen/history.h"
#include "history/result.h"

namespace faultline::models {

struct ModelOptions {
  std::optional<std::string> initial;  // in EDN
  std::optional<bool> keyed;           // whether values are `[key value]`; by default inferred
  bool nil_matches_any = false;
  bool negative_balances = false;
  txn::IsolationLevel isolation = txn::strict_serializable;
};

// Checks a parsed history. The witnesses' `ops` are indexes into `History::operations`.
using PreparedCheck = std::function<void(const Budget& budget, AnomalyCollector& collector)>;

// The sequential specification against which an imported history is checked.
struct Model {
  std::string_view name;
  std::string_view guarantee;
  std::string_view flags;  // those of `check` that only some models take
  // Parses the operations' values, and throws `InputError` for one that is invalid in this model.
  // `history` and `options` must outlive the returned function.
  PreparedCheck (*prepare)(jepsen::History& history, const ModelOptions& options);
};

std::span<const Model> get_models();

// The result has its verdict, counts, the model's guarantee, witnesses with their lines, and
// `seconds`. `seconds.parse` is only the time that the model took to parse the values. Throws
// `InputError`.
Result check_history(jepsen::History& history, const Model& model, const ModelOptions& options,
                     const ForbiddenAnomalies& forbidden, const Budget& budget);

// Each model's `prepare`.
PreparedCheck prepare_register(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_mutex(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_kv(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_set(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_set_full(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_counter(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_bank(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_list_append(jepsen::History& history, const ModelOptions& options);
PreparedCheck prepare_rw_register(jepsen::History& history, const ModelOptions& options);

}  // namespace faultline::models
