#include "server/data/analyzer.h"

#include <clocale>
#include <cwctype>

#include <boost/locale/encoding_utf.hpp>

#include "base/text.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

constexpr char32_t first_non_ascii = 0x80;
constexpr char32_t first_combining_mark = 0x300;  // text below it is already in NFC
// Their lower case has two code points, or depends on the position in a word.
constexpr char32_t capital_i_with_dot = 0x130;
constexpr char32_t capital_sigma = 0x3A3;

char32_t to_lower_case(char32_t code_point) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr || code_point == capital_i_with_dot || code_point == capital_sigma) {
    throw_unsupported(
        fmt::format("U+{:04X} in a case-insensitive index", std::uint32_t{code_point}));
  }
  return towlower_l(code_point, unicode);
}

bool parse_boolean_option(const std::string& name, const std::string& value) {
  const std::string text = to_lower(value);
  if (text != "true" && text != "false")
    throw_invalid_request("Illegal value for boolean option '{}': {}", name, value);
  return text == "true";
}

}  // namespace

std::string TextAnalyzer::analyze_text(std::string_view text) const {
  using boost::locale::conv::utf_to_utf;
  std::u32string code_points = utf_to_utf<char32_t>(text.data(), text.data() + text.size());
  for (char32_t& code_point : code_points) {
    if (folds_to_ascii && code_point >= first_non_ascii) {
      throw_unsupported("non-ASCII text in an index with the option 'ascii'");
    }
    if (normalizes && code_point >= first_combining_mark) {
      throw_unsupported("text above U+02FF in an index with the option 'normalize'");
    }
    if (lowercases) code_point = to_lower_case(code_point);
  }
  return utf_to_utf<char>(code_points);
}

TextAnalyzer parse_analyzer(const TextMap& index_options) {
  TextAnalyzer analyzer;
  for (const auto& [name, value] : index_options) {
    if (name == "case_sensitive") {
      analyzer.lowercases = !parse_boolean_option(name, value);
    } else if (name == "normalize") {
      analyzer.normalizes = parse_boolean_option(name, value);
    } else if (name == "ascii") {
      analyzer.folds_to_ascii = parse_boolean_option(name, value);
    } else if (name == "target" || name == "class_name") {
      throw_invalid_request("Cannot specify {} as a CUSTOM option", name);
    } else if (name == "similarity_function" || name == "optimize_for" ||
               name == "maximum_node_connections" || name == "construction_beam_width") {
      throw_unsupported("the vector index option " + name);
    } else {
      throw_request_error(cql::ErrorCode::config, "The index option '{}' is unknown", name);
    }
  }
  return analyzer;
}

}  // namespace faultline::server
