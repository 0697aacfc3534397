#pragma once

#include <random>
#include <string>

#include <fmt/core.h>

namespace faultline {

// Generates a random password that protects a loopback service from other users of this machine.
inline std::string generate_secret() {
  std::random_device source;
  std::string secret;
  for (int part = 0; part < 4; ++part) secret += fmt::format("{:08x}", source());
  return secret;
}

}  // namespace faultline
