#include "runner/publishers/webhook.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/text.h"
#include "history/result_json.h"
#include "platform/child_process.h"
#include "platform/http_client.h"
#include "reports/terminal.h"

namespace faultline {
namespace {

constexpr int max_attempts = 3;
constexpr std::size_t max_text_length = 3000;

std::string parse_url(std::string_view argument) {
  std::string url(argument);
  if (argument.starts_with("env:")) {
    const char* const value = std::getenv(url.c_str() + 4);
    if (value == nullptr || *value == '\0')
      throw InputError(fmt::format("the environment variable {} is not set", argument.substr(4)));
    hide_environment_variable(std::string(argument.substr(4)));
    url = trim_whitespace(value);
  }
  if (to_lower(url).starts_with("http://") || to_lower(url).starts_with("https://")) return url;
  throw InputError("the URL must begin with http:// or https://");
}

std::vector<std::string> parse_triggers(std::string_view list) {
  static const std::vector<std::string> valid_triggers = split_text(
      "valid invalid unknown anomaly low-success-rate unhealthy locked not-recovered no-write "
      "no-read no-final-read fault-not-held interrupted unsupported skipped harness-failed "
      "bad-input unreachable not-drained not-tested cut-off",
      ' ');
  std::vector<std::string> triggers = split_text(list, ',');
  if (triggers.empty()) throw InputError("expected at least one verdict or reason");
  for (const std::string& name : triggers) {
    if (std::ranges::none_of(valid_triggers, [&](const std::string& valid_trigger) {
          return is_same_name(valid_trigger, name);
        }))
      throw InputError(format_unknown_name_error("verdict or reason", name, valid_triggers));
  }
  return triggers;
}

// The trigger `not-recovered` matches every reason that means nodes are down, and `unhealthy`
// matches those detected before a run.
bool matches_trigger(const std::string& trigger, const Result& result) {
  if (is_same_name(trigger, get_name(result.verdict)) ||
      is_same_name(trigger, get_name(result.reason))) {
    return true;
  }
  const bool was_down_at_start =
      result.reason == Reason::unhealthy || result.reason == Reason::unreachable;
  return was_down_at_start &&
         (is_same_name(trigger, "not-recovered") || is_same_name(trigger, "unhealthy"));
}

// Slack reads `<...>` as links and mentions.
std::string format_chat_text(const Result& result) {
  std::string text = "faultline: ";
  for (const char character : format_terminal_summary(result).substr(0, max_text_length)) {
    if (character == '<') {
      text += "&lt;";
    } else if (character == '>') {
      text += "&gt;";
    } else if (character == '&') {
      text += "&amp;";
    } else {
      text += character;
    }
  }
  return text;
}

}  // namespace

void Webhook::post_result(const Result& result) const {
  if (std::ranges::none_of(triggers,
                           [&](const auto& name) { return matches_trigger(name, result); })) {
    return;
  }
  using Json = nlohmann::ordered_json;
  Json body = Json::parse(to_json(result));
  body["text"] = format_chat_text(result);
  const HttpRequest request{.url = url,
                            .is_post = true,
                            .body = body.dump(-1, ' ', false, Json::error_handler_t::replace)};
  for (int attempt = 1;; ++attempt) {
    const HttpReply reply = send_http_request(request);
    if (reply.status.is_ok()) return;
    const bool is_transient = reply.code == 0 || reply.code == 429 || reply.code >= 500;
    // An error page may repeat the URL.
    if (attempt == max_attempts || !is_transient) {
      throw HarnessError("the webhook failed: " +
                         (reply.code == 0 ? reply.status.get_message()
                                          : fmt::format("HTTP status {}", reply.code)));
    }
    std::this_thread::sleep_for(attempt * 1s);
  }
}

std::optional<Webhook> parse_webhook(const Arguments& arguments) {
  if (!arguments.has_flag("webhook")) {
    if (arguments.has_flag("notify-on")) arguments.reject_flag("notify-on", "requires --webhook");
    return std::nullopt;
  }
  return Webhook{
      arguments.parse_value("webhook", "", parse_url),
      arguments.parse_value("notify-on", "invalid,unknown", [&](const std::string& last) {
        return parse_triggers(arguments.has_flag("notify-on")
                                  ? join_text(arguments.get_values("notify-on"), ",")
                                  : last);
      })};
}

}  // namespace faultline
