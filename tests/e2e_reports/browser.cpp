#include "tests/e2e_reports/browser.h"

#include <stdexcept>

#include <boost/process.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "tests/support/paths.h"

namespace faultline::testing {
namespace {

namespace process = boost::process;
using Json = nlohmann::json;

// Chromium reads the protocol from descriptor 3 and writes it to 4. Name resolution is disabled,
// and the sandbox is unavailable to root.
std::string make_chromium_command(const std::filesystem::path& profile) {
  if (process::search_path("chromium").empty()) {
    throw std::runtime_error("chromium is not on PATH; `make test` installs it");
  }
  return fmt::format(
      "exec chromium --headless --remote-debugging-pipe --user-data-dir='{}' --no-first-run "
      "--disable-gpu --disable-dev-shm-usage --disable-background-networking "
      "--disable-component-update --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' {} "
      "about:blank 3<&0 4>&1 >/dev/null 2>&1",
      profile.string(), geteuid() == 0 ? "--no-sandbox" : "");
}

std::string quote_js_string(const std::string& text) { return Json(text).dump(); }

}  // namespace

struct Browser::Process {
  TestDirectory profile;
  process::opstream in;
  process::ipstream out;
  process::child child{"/bin/sh", "-c", make_chromium_command(profile.get_path()),
                       (process::std_in < in), (process::std_out > out)};
};

Browser& Browser::get_shared() {
  static Browser browser;
  return browser;
}

Browser::Browser() : process_(std::make_unique<Process>()) {
  const Json tab = call_method("Target.createTarget", {{"url", "about:blank"}});
  session_ = call_method("Target.attachToTarget",
                         {{"targetId", tab["targetId"]}, {"flatten", true}})["sessionId"];
  for (const std::string domain : {"Page", "Runtime", "Log", "Network"})
    call_method(domain + ".enable");
}

Browser::~Browser() {
  process_->in << R"({"id":0,"method":"Browser.close"})" << '\0' << std::flush;
  std::error_code ignored;
  process_->child.wait(ignored);
}

void Browser::open_page(const std::filesystem::path& file, int width) {
  call_method("Emulation.setDeviceMetricsOverride",
              {{"width", width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", false}});
  errors_.clear();
  has_loaded_ = false;
  const Json page = call_method("Page.navigate", {{"url", "file://" + canonical(file).string()}});
  if (page.contains("errorText")) throw std::runtime_error(page.dump());
  while (!has_loaded_) receive_message();
  wait_until_idle();
}

Json Browser::evaluate_expression(const std::string& expression) {
  const Json reply = call_method(
      "Runtime.evaluate",
      {{"expression", fmt::format("((one, all) => ({}))((css) => document.querySelector(css), "
                                  "(css) => [...document.querySelectorAll(css)])",
                                  expression)},
       {"returnByValue", true},
       {"awaitPromise", true}});
  if (reply.contains("exceptionDetails"))
    throw std::runtime_error(expression + ": " + reply["result"].dump());
  return reply["result"].value("value", Json());
}

std::vector<std::string> Browser::get_texts(const std::string& selector) {
  return evaluate_expression(fmt::format("all({}).map((it) => it.innerText ?? it.textContent)",
                                         quote_js_string(selector)));
}

std::string Browser::get_text(const std::string& selector) {
  return evaluate_expression(fmt::format("one({}).innerText", quote_js_string(selector)));
}

void Browser::click_element(const std::string& selector) {
  drag_across_element(selector, 0.5, 0.5);
}

void Browser::drag_across_element(const std::string& selector, double from_fraction,
                                  double to_fraction) {
  evaluate_expression(fmt::format("one({}).scrollIntoView({{block: 'center', inline: 'center'}})",
                                  quote_js_string(selector)));
  wait_until_idle();
  const Json box = evaluate_expression(
      fmt::format("one({}).getClientRects()[0].toJSON()", quote_js_string(selector)));
  const auto send_mouse_event = [&](const char* type, double fraction) {
    call_method("Input.dispatchMouseEvent",
                {{"type", type},
                 {"x", box["x"].get<double>() + fraction * box["width"].get<double>()},
                 {"y", box["y"].get<double>() + box["height"].get<double>() / 2},
                 {"button", "left"},
                 {"clickCount", 1}});
  };
  send_mouse_event("mousePressed", from_fraction);
  if (to_fraction != from_fraction) send_mouse_event("mouseMoved", to_fraction);
  send_mouse_event("mouseReleased", to_fraction);
  wait_until_idle();
}

void Browser::type_text(const std::string& selector, const std::string& text) {
  evaluate_expression(fmt::format("one({}).focus()", quote_js_string(selector)));
  for (const char character : text) {
    call_method("Input.dispatchKeyEvent",
                {{"type", "keyDown"}, {"text", std::string(1, character)}});
  }
  wait_until_idle();
}

void Browser::press_enter(const std::string& selector) {
  evaluate_expression(fmt::format("one({}).focus()", quote_js_string(selector)));
  call_method(
      "Input.dispatchKeyEvent",
      {{"type", "keyDown"}, {"key", "Enter"}, {"text", "\r"}, {"windowsVirtualKeyCode", 13}});
  wait_until_idle();
}

// Waits for the page's pending timers, observers and rendering.
void Browser::wait_until_idle() {
  evaluate_expression(
      "new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done))))");
}

Json Browser::call_method(const std::string& method, Json parameters) {
  Json request = {{"id", ++call_count_}, {"method", method}, {"params", std::move(parameters)}};
  if (!session_.empty()) request["sessionId"] = session_;
  process_->in << request.dump() << '\0' << std::flush;
  Json reply = receive_message();
  while (reply.value("id", 0) != call_count_) reply = receive_message();
  if (reply.contains("error")) throw std::runtime_error(method + ": " + reply["error"].dump());
  return reply["result"];
}

Json Browser::receive_message() {
  std::string text;
  if (!std::getline(process_->out, text, '\0')) throw std::runtime_error("chromium has ended");
  Json message = Json::parse(text);
  const std::string event = message.value("method", "");
  if (event == "Page.loadEventFired") has_loaded_ = true;
  if (event == "Page.javascriptDialogOpening")
    throw std::runtime_error("the page opened a dialog: " + text);
  const bool is_request =
      event == "Network.requestWillBeSent" && message["params"]["type"] != "Document";
  if (is_request || event == "Runtime.exceptionThrown" || event == "Runtime.consoleAPICalled" ||
      event == "Log.entryAdded") {
    errors_.push_back(text);
  }
  return message;
}

}  // namespace faultline::testing
