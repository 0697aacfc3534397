#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace faultline {

// Invalid arguments or input files. The message names the location and the fix. Exit code 254.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A failure of the harness itself, such as a node that does not start or a full disk. Exit code
// 255.
struct HarnessError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The result of an operation whose failure is an expected event in a test.
class Status {
 public:
  Status() = default;
  static Status make_failure(std::string message) {
    Status status;
    status.is_ok_ = false;
    status.message_ = std::move(message);
    return status;
  }

  bool is_ok() const { return is_ok_; }
  const std::string& get_message() const { return message_; }

 private:
  bool is_ok_ = true;
  std::string message_;
};

// A completion callback. It is called exactly once, from the event loop, and never synchronously
// from the function that received it.
using StatusCallback = std::function<void(const Status&)>;

}  // namespace faultline
