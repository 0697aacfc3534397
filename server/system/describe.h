#pragma once

#include "server/statements/statement.h"

namespace faultline::server {

// DESCRIBE, which cqlsh sends to the server. Throws `RequestError`.
StatementPtr plan_describe(const syntax::DescribeStatement& parsed, const NameResolver& names);

}  // namespace faultline::server
