#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/arguments.h"
#include "history/result.h"

namespace faultline {

struct Webhook {
  // If the verdict or reason of `result` is in `triggers`, posts result.json with a `text` field
  // for chat services. Throws HarnessError after three failed attempts.
  void post_result(const Result& result) const;

  std::string url;  // often a secret, so never included in a message
  std::vector<std::string> triggers;
};

// Reads `--webhook` and `--notify-on`. Throws InputError.
std::optional<Webhook> parse_webhook(const Arguments& arguments);

}  // namespace faultline
