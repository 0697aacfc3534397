#pragma once

#include <string>
#include <vector>

#include "base/random.h"

namespace faultline::differential {

// A CQL type and a small set of its values, so that generated keys and values often collide.
struct ValueDomain {
  enum class TypeKind : std::uint8_t { scalar, list, set, map, tuple, user };

  std::string type;
  TypeKind kind = TypeKind::scalar;
  bool frozen = false;
  std::vector<std::string> literals;  // of a scalar
  std::vector<ValueDomain> parts;

  bool has_cells() const { return kind != TypeKind::scalar && !frozen; }
  bool is_collection() const { return kind >= TypeKind::list && kind <= TypeKind::map; }
  std::string generate_value(Random& random) const;
};

inline const std::string create_user_type = "CREATE TYPE pair (a int, b text)";

ValueDomain generate_scalar_domain(Random& random);
// Any type that a primary key may have.
ValueDomain generate_key_domain(Random& random);
ValueDomain generate_column_domain(Random& random);
ValueDomain make_counter_domain();

}  // namespace faultline::differential
