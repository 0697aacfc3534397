#include "reports/junit.h"

#include <span>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "reports/terminal.h"

namespace faultline {
namespace {

// XML cannot hold control characters, broken UTF-8, U+FFFE or U+FFFF, even as references.
std::string sanitize_for_xml(std::string_view text) {
  using Json = nlohmann::json;
  std::string sanitized = Json::parse(
      Json(escape_control_characters(text)).dump(-1, ' ', false, Json::error_handler_t::replace));
  for (auto index = sanitized.find("\xEF\xBF"); index != std::string::npos;
       index = sanitized.find("\xEF\xBF", index + 1)) {
    if (sanitized[index + 2] == '\xBE' || sanitized[index + 2] == '\xBF')
      sanitized[index + 2] = '\xBD';
  }
  return sanitized;
}

void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = sanitize_for_xml(value).c_str();
}

const char* get_detail_element_name(const Result& result) {
  if (result.verdict == Verdict::valid) return "system-out";
  if (result.verdict == Verdict::invalid) return "failure";
  return result.reason == Reason::skipped ? "skipped" : "error";
}

void add_test_case(pugi::xml_node suite, const Result& result) {
  pugi::xml_node test = suite.append_child("testcase");
  set_attribute(test, "name", result.name);
  set_attribute(test, "classname", "faultline." + result.target);
  set_attribute(test, "time", fmt::format("{:.3f}", result.seconds.run + result.seconds.check));
  pugi::xml_node detail = test.append_child(get_detail_element_name(result));
  if (result.verdict != Verdict::valid) set_attribute(detail, "message", result.summary);
  detail.text() = sanitize_for_xml(format_terminal_summary(result)).c_str();
}

}  // namespace

std::string render_junit_xml(const Result& result) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set_attribute(declaration, "version", "1.0");
  set_attribute(declaration, "encoding", "UTF-8");
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  const auto cases =
      result.get_scenarios().empty() ? std::span(&result, 1) : result.get_scenarios();
  for (const Result& test_case : cases) add_test_case(suite, test_case);

  set_attribute(suite, "name", "faultline");
  set_attribute(suite, "tests", std::to_string(cases.size()));
  for (const auto& [count, path] :
       {std::pair("failures", "*/failure"), std::pair("errors", "*/error"),
        std::pair("skipped", "*/skipped")}) {
    set_attribute(suite, count, std::to_string(suite.select_nodes(path).size()));
  }
  set_attribute(suite, "time", fmt::format("{:.3f}", result.seconds.run + result.seconds.check));
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

void write_initial_junit(const std::filesystem::path& path) try {
  std::error_code ignored_error;
  create_directories(path.parent_path(), ignored_error);
  write_file(path, render_junit_xml({.name = "faultline", .summary = "the run has not ended"}));
} catch (const HarnessError& error) {
  throw InputError(fmt::format("--junit: {}", error.what()));
}

}  // namespace faultline
