#pragma once

#include <memory>
#include <utility>

namespace faultline {

// Held as a member by an object that may be destroyed while its handlers are still pending.
class LifetimeGuard {
 public:
  // Returns a wrapper of `handler` that does nothing after this guard is destroyed.
  template <class Handler>
  auto wrap_handler(Handler handler) const {
    return [alive = std::weak_ptr(token_), handler = std::move(handler)](auto&&... arguments) {
      if (!alive.expired()) handler(std::forward<decltype(arguments)>(arguments)...);
    };
  }

 private:
  std::shared_ptr<const bool> token_ = std::make_shared<const bool>();
};

}  // namespace faultline
