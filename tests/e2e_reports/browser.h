#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace faultline::testing {

// A tab of headless Chromium, driven through the DevTools protocol on a pipe. Calls throw if the
// browser returns an error.
class Browser {
 public:
  // Starting Chromium takes a second, so all tests share one instance.
  static Browser& get_shared();
  ~Browser();

  // Returns once the page has loaded and been drawn, and clears earlier errors.
  void open_page(const std::filesystem::path& file, int width = 1280);
  // The value of a JavaScript expression, in which `one(selector)` and `all(selector)` find
  // elements.
  nlohmann::json evaluate_expression(const std::string& expression);
  // The text of each element, as it is shown.
  std::vector<std::string> get_texts(const std::string& selector);
  std::string get_text(const std::string& selector);

  // These act as a user does, on the first element that matches.
  void click_element(const std::string& selector);
  void drag_across_element(const std::string& selector, double from_fraction, double to_fraction);
  void type_text(const std::string& selector, const std::string& text);
  void press_enter(const std::string& selector);

  // Console messages, exceptions, dialogs, and requests for anything but the page.
  const std::vector<std::string>& get_errors() const { return errors_; }

 private:
  Browser();
  nlohmann::json call_method(const std::string& method,
                             nlohmann::json parameters = nlohmann::json::object());
  nlohmann::json receive_message();
  void wait_until_idle();

  struct Process;
  std::unique_ptr<Process> process_;
  std::string session_;
  int call_count_ = 0;
  bool has_loaded_ = false;
  std::vector<std::string> errors_;
};

}  // namespace faultline::testing
