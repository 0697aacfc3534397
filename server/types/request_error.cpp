#include "server/types/request_error.h"

#include "server/types/unsupported.h"

namespace faultline::server {

void throw_formatted_request_error(cql::ErrorCode code, fmt::string_view format,
                                   fmt::format_args arguments) {
  throw RequestError({.code = code, .message = fmt::vformat(format, arguments)});
}

void throw_unsupported(std::string_view feature) {
  throw_invalid_request("{} {}; run this on --target cassandra", unsupported_prefix, feature);
}

}  // namespace faultline::server
