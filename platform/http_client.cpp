#include "platform/http_client.h"

#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <curl/curl.h>
#include <fmt/core.h>

#include "base/text.h"

namespace faultline {
namespace {

constexpr std::size_t max_reply_size = 64 << 20;

bool is_loopback(std::string_view url) {
  url.remove_prefix(std::min(url.size(), url.find("//") + 2));
  return url.starts_with("127.") || url.starts_with("localhost") || url.starts_with("[::1]");
}

CURLM* create_multi_handle() {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

class CurlTransfer {
 public:
  explicit CurlTransfer(const HttpRequest& request) {
    CURL* const easy = get_handle();
    curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    if (is_loopback(request.url)) curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    // libcurl resends a request if a reused connection fails, and a repair must not run twice.
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1ms));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &CurlTransfer::append_to_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &body_);
    for (const std::string& header : request.headers) add_header(header);
    if (request.is_post && request.headers.empty()) add_header("Content-Type: application/json");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
    if (request.is_post) curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request.body.c_str());
    if (!request.method.empty())
      curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (!request.user.empty()) {
      curl_easy_setopt(easy, CURLOPT_USERNAME, request.user.c_str());
      curl_easy_setopt(easy, CURLOPT_PASSWORD, request.password.c_str());
    }
    const TlsFiles& tls = request.tls;
    if (!tls.ca_certificates.empty()) {
      curl_easy_setopt(easy, CURLOPT_CAINFO, tls.ca_certificates.c_str());
      curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    if (!tls.certificate.empty()) curl_easy_setopt(easy, CURLOPT_SSLCERT, tls.certificate.c_str());
    if (!tls.key.empty()) curl_easy_setopt(easy, CURLOPT_SSLKEY, tls.key.c_str());
  }

  CURL* get_handle() const { return easy_.get(); }

  HttpReply make_reply(CURLcode result) {
    if (result != CURLE_OK) {
      return {.status = Status::make_failure(curl_easy_strerror(result)),
              .was_sent = result != CURLE_COULDNT_CONNECT && result != CURLE_COULDNT_RESOLVE_HOST};
    }
    HttpReply reply{.body = std::move(body_)};
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(get_handle(), CURLH_HEADER, -1, header)) != nullptr;) {
      reply.headers[to_lower(header->name)] = header->value;
    }
    curl_easy_getinfo(get_handle(), CURLINFO_RESPONSE_CODE, &reply.code);
    reply.status = get_http_status(reply);
    return reply;
  }

 private:
  void add_header(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }

  static std::size_t append_to_body(const char* bytes, std::size_t, std::size_t size,
                                    std::string* body) {
    body->append(bytes, size);
    // Returning 0 aborts the transfer.
    return body->size() > max_reply_size ? 0 : size;
  }

  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::string body_;
};

}  // namespace

Status get_http_status(const HttpReply& reply) {
  if (reply.code / 100 == 2) return {};
  return Status::make_failure(
      fmt::format("HTTP status {}: {}", reply.code, trim_whitespace(reply.body).substr(0, 300)));
}

std::string encode_url_component(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

HttpReply send_http_request(const HttpRequest& request) {
  CurlTransfer transfer(request);
  return transfer.make_reply(curl_easy_perform(transfer.get_handle()));
}

class HttpClient::TransferThread {
 public:
  explicit TransferThread(RealLoop& loop) : loop_(loop) {}

  void enqueue_request(const HttpRequest& request, HttpReplyHandler handler) {
    PendingTransfer job{std::make_unique<CurlTransfer>(request), std::move(handler)};
    const std::lock_guard lock(mutex_);
    queued_.push_back(std::move(job));
    curl_multi_wakeup(multi_.get());
  }

 private:
  struct PendingTransfer {
    std::unique_ptr<CurlTransfer> transfer;
    HttpReplyHandler handler;
  };

  void run_transfers(const std::stop_token& stop) {
    const std::stop_callback wake_on_stop(stop, [this] { curl_multi_wakeup(multi_.get()); });
    while (!stop.stop_requested()) {
      start_queued_transfers();
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
        PendingTransfer job = std::move(active_.extract(message->easy_handle).mapped());
        HttpReply reply = job.transfer->make_reply(message->data.result);
        curl_multi_remove_handle(multi_.get(), job.transfer->get_handle());
        loop_.post_task(
            [handler = std::move(job.handler), reply = std::move(reply)] { handler(reply); });
      }
      curl_multi_poll(multi_.get(), nullptr, 0, 60'000, nullptr);
    }
    for (const auto& [handle, job] : active_) curl_multi_remove_handle(multi_.get(), handle);
  }

  void start_queued_transfers() {
    const std::lock_guard lock(mutex_);
    for (PendingTransfer& job : std::exchange(queued_, {})) {
      CURL* const handle = job.transfer->get_handle();
      curl_multi_add_handle(multi_.get(), handle);
      active_.emplace(handle, std::move(job));
    }
  }

  RealLoop& loop_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{create_multi_handle(), curl_multi_cleanup};
  std::mutex mutex_;
  std::vector<PendingTransfer> queued_;
  std::map<CURL*, PendingTransfer> active_;
  std::jthread thread_{[this](const std::stop_token& stop) { run_transfers(stop); }};
};

HttpClient::HttpClient(RealLoop& loop) : worker_(std::make_unique<TransferThread>(loop)) {}

HttpClient::~HttpClient() = default;

void HttpClient::send_request(const HttpRequest& request, HttpReplyHandler handler) {
  if (request.transport) return request.transport(request, std::move(handler));
  worker_->enqueue_request(request, std::move(handler));
}

}  // namespace faultline
