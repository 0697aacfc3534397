#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "cql/error.h"

namespace faultline::server {

// Rejects a request that has had no effect. The client receives `error`.
struct RequestError : std::exception {
  explicit RequestError(cql::Error reason) : error(std::move(reason)) {}
  const char* what() const noexcept override { return error.message.c_str(); }

  cql::Error error;
};

[[noreturn]] void throw_formatted_request_error(cql::ErrorCode code, fmt::string_view format,
                                                fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void throw_request_error(cql::ErrorCode code,
                                      fmt::format_string<const Arguments&...> format,
                                      const Arguments&... arguments) {
  throw_formatted_request_error(code, format, fmt::make_format_args(arguments...));
}

template <class... Arguments>
[[noreturn]] void throw_invalid_request(fmt::format_string<const Arguments&...> format,
                                        const Arguments&... arguments) {
  throw_formatted_request_error(cql::ErrorCode::invalid, format,
                                fmt::make_format_args(arguments...));
}

// Rejects a request for a `feature` that Cassandra implements and this server does not.
[[noreturn]] void throw_unsupported(std::string_view feature);

}  // namespace faultline::server
