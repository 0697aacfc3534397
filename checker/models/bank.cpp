// Accounts with transfers between them: every read shows the same total.

#include <array>

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "base/errors.h"
#include "checker/models/requests.h"

namespace faultline::models {
namespace {

using jepsen::Value;

constexpr std::array bank_aliases{FunctionAlias{"transfer", ModelFunction::transfer}};

class BankChecker {
 public:
  BankChecker(const jepsen::History& history, const ObjectHistory& object,
              const ModelOptions& options, std::optional<std::int64_t> total,
              AnomalyCollector& collector)
      : history_(history),
        object_(object),
        options_(options),
        collector_(collector),
        total_(total) {}

  // Returns whether a read's total was compared with the given total, or with another read's.
  bool run_check() {
    std::vector<const ModelRequest*> reads;
    for (const ModelRequest& request : object_.requests) {
      if (request.function == ModelFunction::read) reads.push_back(&request);
      for (const char* field_name : {"from", "to"}) {
        if (const auto account = history_.values.find_field(request.argument, field_name))
          accounts_.insert(format_account(*account));
      }
    }
    for (const ModelRequest* read : reads) {
      if (parse_balances(*read).empty()) continue;
      first_read_ = read;
      for (const AccountBalance& balance : parse_balances(*read))
        accounts_.insert(format_account(balance.account));
      break;
    }
    const bool has_expected_total = total_.has_value();
    if (!has_expected_total)
      total_ = first_read_ == nullptr ? 0 : compute_total(parse_balances(*first_read_));
    for (const ModelRequest* read : reads) check_read(*read, has_expected_total);
    return first_read_ != nullptr && (has_expected_total || reads.size() > 1);
  }

 private:
  struct AccountBalance {
    Value account;
    Value amount;
  };

  // JSON turns a map's numbers into strings, so accounts are compared as text.
  std::string format_account(Value account) const {
    return account.is_text() ? std::string(history_.values.get_text(account))
                             : history_.values.format_value(account);
  }

  std::vector<AccountBalance> parse_balances(const ModelRequest& read) const {
    const auto items = history_.values.get_items(read.result);
    const bool is_map = read.result.get_kind() == Value::EdnType::map;
    bool is_well_formed = read.result.is_nil() || read.result.is_collection();
    std::vector<AccountBalance> balances;
    for (std::size_t index = 0; index < items.size(); index += is_map ? 2 : 1) {
      balances.push_back(is_map ? AccountBalance{items[index], items[index + 1]}
                                : AccountBalance{Value::from_integer(index), items[index]});
      is_well_formed &= balances.back().amount.is_integer() || balances.back().amount.is_nil();
    }
    if (!is_well_formed) {
      history_.reject_result(history_.operations[read.index],
                             "expected a read of accounts with integer balances, got " +
                                 history_.values.format_abbreviated(read.result));
    }
    return balances;
  }

  static __int128_t compute_total(const std::vector<AccountBalance>& balances) {
    __int128_t total = 0;
    for (const AccountBalance& balance : balances) total += balance.amount.get_integer();
    return total;
  }

  void check_read(const ModelRequest& read, bool has_expected_total) {
    const WitnessFormatOptions format_options = make_format_options(history_);
    const auto report_anomaly = [&](std::string_view name, std::vector<std::uint64_t> indexes,
                                    const std::string& description) {
      collector_.add_anomaly(name, [&] {
        return make_object_witness(
            history_, object_, indexes,
            fmt::format("The read on {} {}.", format_options.format_op(read.index), description));
      });
    };
    const std::vector<AccountBalance> balances = parse_balances(read);
    const AccountBalance* overdrawn = nullptr;
    for (const AccountBalance& balance : balances) {
      const std::string account = format_account(balance.account);
      if (!accounts_.contains(account)) {
        report_anomaly(
            "unexpected-key", {read.index},
            fmt::format("shows account {}, which neither the first read nor any transfer names",
                        account));
        return;
      }
      if (balance.amount.is_nil()) {
        report_anomaly("nil-balance", {read.index}, "shows no balance for account " + account);
        return;
      }
      if (balance.amount.get_integer() < 0) overdrawn = &balance;
    }
    if (compute_total(balances) != *total_) {
      const std::string start = fmt::format("adds up to {}, but ", compute_total(balances));
      if (has_expected_total) {
        report_anomaly("wrong-total", {read.index},
                       fmt::format("{}the bank holds {}", start, *total_));
        return;
      }
      report_anomaly("wrong-total", {first_read_->index, read.index},
                     fmt::format("{}the one on {} to {}", start,
                                 format_options.format_op(first_read_->index), *total_));
    } else if (overdrawn != nullptr && !options_.negative_balances) {
      report_anomaly(
          "negative-value", {read.index},
          fmt::format("shows {} in account {}. If the test allows that, pass --negative-balances",
                      overdrawn->amount.get_integer(), format_account(overdrawn->account)));
    }
  }

  const jepsen::History& history_;
  const ObjectHistory& object_;
  const ModelOptions& options_;
  AnomalyCollector& collector_;
  std::optional<__int128_t> total_;
  const ModelRequest* first_read_ = nullptr;  // the first read that returns any account
  absl::flat_hash_set<std::string> accounts_;
};

}  // namespace

PreparedCheck prepare_bank(jepsen::History& history, const ModelOptions& options) {
  std::optional<std::int64_t> total;
  if (options.initial) {
    const Value initial = parse_value("--initial", *options.initial, history.values);
    if (!initial.is_integer())
      throw InputError("--initial: expected an integer for the bank's total");
    total = initial.get_integer();
  }
  return [&history, &options, total, objects = group_by_object(history, bank_aliases, options)](
             const Budget&, AnomalyCollector& collector) {
    bool has_reads = false;
    for (const ObjectHistory& object : objects)
      has_reads |= BankChecker(history, object, options, total, collector).run_check();
    if (has_reads) return;
    collector.mark_inconclusive(
        Reason::no_final_read,
        "No total was checked: that needs two successful reads, or one and --initial.");
  };
}

}  // namespace faultline::models
