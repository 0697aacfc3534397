#include "topology/md5.h"

#include <openssl/evp.h>

#include "base/errors.h"

namespace faultline {

std::array<char, 16> compute_md5_digest(std::string_view text) {
  // Cached, because EVP_MD_fetch is slower than computing a digest.
  static const EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", nullptr);
  std::array<char, 16> digest{};
  if (md5 == nullptr ||
      EVP_Digest(text.data(), text.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
                 md5, nullptr) != 1) {
    throw HarnessError(
        "MD5 is unavailable in this OpenSSL configuration, and the partitioner needs it");
  }
  return digest;
}

}  // namespace faultline
