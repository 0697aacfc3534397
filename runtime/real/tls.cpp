#include "runtime/real/tls.h"

#include <array>
#include <utility>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "runtime/lifetime_guard.h"

namespace faultline {
namespace {

std::string pop_openssl_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason == nullptr ? "the connection has ended" : reason;
}

class TlsStream final : public Stream {
 public:
  TlsStream(SSL_CTX* context, std::unique_ptr<Stream> transport, std::string name)
      : ssl_(SSL_new(context), SSL_free), transport_(std::move(transport)), name_(std::move(name)) {
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl_.get());
    if (name_.empty() ||
        X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), name_.c_str()) == 1)
      return;
    SSL_set1_host(ssl_.get(), name_.c_str());
    SSL_set_tlsext_host_name(ssl_.get(), name_.c_str());
  }

  void start_reading(StreamHandlers handlers) override {
    handlers_ = std::make_shared<StreamHandlers>(std::move(handlers));
    transport_->start_reading(
        {.on_connect = [this] { receive_bytes(""); },
         .on_receive = [this](std::string_view bytes) { receive_bytes(bytes); },
         .on_close = [this](const CloseReason& reason) { close_session(reason); }});
  }

  void send_bytes(std::string_view bytes) override {
    unsent_.append(bytes);
    if (is_secure_ && transport_) flush_output();
  }

 private:
  void receive_bytes(std::string_view bytes) {
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.begin(), static_cast<int>(bytes.size()));
    ERR_clear_error();
    std::string text;
    std::array<char, 16 * 1024> buffer;
    int size = 0;
    while ((size = SSL_read(ssl_.get(), buffer.data(), buffer.size())) > 0)
      text.append(buffer.data(), size);
    const bool has_failed = SSL_get_error(ssl_.get(), size) != SSL_ERROR_WANT_READ;
    const std::string reason = has_failed ? format_handshake_error() : "";
    const bool has_just_connected = !is_secure_ && SSL_is_init_finished(ssl_.get()) == 1;
    is_secure_ = is_secure_ || has_just_connected;
    flush_output();

    // Each handler may destroy this stream.
    const std::shared_ptr<StreamHandlers> handlers = handlers_;
    const auto deliver_plaintext = lifetime_.wrap_handler([&] { handlers->on_receive(text); });
    const auto close_stream =
        lifetime_.wrap_handler([&] { close_session({CloseCause::tls_failure, reason}); });
    if (has_just_connected && handlers->on_connect) handlers->on_connect();
    if (!text.empty()) deliver_plaintext();
    if (has_failed) close_stream();
  }

  void flush_output() {
    if (is_secure_ && !unsent_.empty()) {
      SSL_write(ssl_.get(), unsent_.data(), static_cast<int>(unsent_.size()));
      unsent_.clear();
    }
    BIO* const out = SSL_get_wbio(ssl_.get());
    char* bytes = nullptr;
    const long size = BIO_get_mem_data(out, &bytes);
    if (size > 0) transport_->send_bytes({bytes, static_cast<std::size_t>(size)});
    (void)BIO_reset(out);
  }

  std::string format_handshake_error() const {
    const long verify_result = SSL_get_verify_result(ssl_.get());
    if (verify_result == X509_V_ERR_IP_ADDRESS_MISMATCH ||
        verify_result == X509_V_ERR_HOSTNAME_MISMATCH) {
      return fmt::format("TLS: the certificate is not for {}", name_);
    }
    if (verify_result == X509_V_OK) return "TLS: " + pop_openssl_error();
    return fmt::format("TLS: the certificate is not trusted: {}",
                       X509_verify_cert_error_string(verify_result));
  }

  // `reason` is taken by value because the caller's object may belong to the stream destroyed here.
  void close_session(CloseReason reason) {
    transport_.reset();
    std::exchange(handlers_, {})->on_close(reason);
  }

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  std::unique_ptr<Stream> transport_;  // null once closed
  std::string name_;
  std::shared_ptr<StreamHandlers> handlers_;
  std::string unsent_;
  bool is_secure_ = false;
  LifetimeGuard lifetime_;
};

}  // namespace

struct TlsClientContext::OpenSslContext {
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> ssl{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
};

TlsClientContext::TlsClientContext(const TlsFiles& files)
    : context_(std::make_shared<OpenSslContext>()) {
  SSL_CTX* const ssl = context_->ssl.get();
  SSL_CTX_set_min_proto_version(ssl, TLS1_2_VERSION);
  SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  // Without this, an encrypted key would block an unattended run at a passphrase prompt.
  SSL_CTX_set_default_passwd_cb(ssl, [](char*, int, int, void*) { return -1; });
  const auto require_success = [](int result, std::string_view description,
                                  const std::filesystem::path& file) {
    if (result == 1) return;
    throw InputError(fmt::format("cannot use {} as {} in PEM: {}", file.string(), description,
                                 pop_openssl_error()));
  };
  ERR_clear_error();
  if (files.ca_certificates.empty()) {
    SSL_CTX_set_default_verify_paths(ssl);
  } else {
    require_success(SSL_CTX_load_verify_file(ssl, files.ca_certificates.c_str()),
                    "a CA certificate", files.ca_certificates);
  }
  if (files.certificate.empty()) return;
  const std::filesystem::path& key = files.key.empty() ? files.certificate : files.key;
  require_success(SSL_CTX_use_certificate_chain_file(ssl, files.certificate.c_str()),
                  "a client certificate", files.certificate);
  require_success(SSL_CTX_use_PrivateKey_file(ssl, key.c_str(), SSL_FILETYPE_PEM),
                  "its unencrypted key", key);
}

std::unique_ptr<Stream> TlsClientContext::wrap_stream(std::unique_ptr<Stream> stream,
                                                      const std::string& name) const {
  return std::make_unique<TlsStream>(context_->ssl.get(), std::move(stream), name);
}

}  // namespace faultline
