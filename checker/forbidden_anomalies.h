#pragma once

#include <string_view>
#include <vector>

#include "checker/anomalies.h"
#include "checker/causes.h"

namespace faultline {

// The value of `--forbid`: anomalies that the user rejects although the database allows them.
class ForbiddenAnomalies {
 public:
  // Parses a comma-separated list of `all`, `NAME`, `NAME:CAUSE` or `NAME:unexplained`. Throws
  // `InputError`.
  explicit ForbiddenAnomalies(std::string_view text = "");

  // An anomaly without a cause is always forbidden.
  bool is_forbidden(const AnomalyKind& kind, const Cause* cause) const;
  // Whether a rule matches the anomaly named `anomaly` with `cause`, which may be empty.
  bool is_listed(std::string_view anomaly, std::string_view cause) const;
  // The anomaly kinds that are listed by name. `all` contributes none.
  std::vector<const AnomalyKind*> get_named_kinds() const;

 private:
  struct ForbiddenAnomalyRule {
    const AnomalyKind* kind;  // null: any
    const Cause* cause;       // null: any
  };
  bool matches_rule(const AnomalyKind& kind, const Cause* cause) const;

  std::vector<ForbiddenAnomalyRule> rules_;
};

}  // namespace faultline
