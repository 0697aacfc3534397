#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "runtime/host.h"

namespace faultline {

// Paths of PEM files.
struct TlsFiles {
  std::filesystem::path ca_certificates;  // if empty, the system trust store
  std::filesystem::path certificate;      // the client certificate; may be empty
  std::filesystem::path key;              // if empty, read from `certificate`
};

// The client side of TLS 1.2 and later. A server's certificate is always verified.
class TlsClientContext {
 public:
  // Throws InputError for a file that cannot be used.
  explicit TlsClientContext(const TlsFiles& files);

  // Wraps `stream`, which must not have been started. Unless `name` is empty, the server's
  // certificate must match that host name or address. Close reasons from this layer start with
  // `TLS`.
  std::unique_ptr<Stream> wrap_stream(std::unique_ptr<Stream> stream,
                                      const std::string& name) const;

 private:
  struct OpenSslContext;
  std::shared_ptr<OpenSslContext> context_;
};

}  // namespace faultline
