#include "reports/html/page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline {

std::span<const EmbeddedFile> get_common_page_files();

namespace {

// Wraps each common file and each file of `page` whose name ends in `extension` in a `tag` element.
std::string render_embedded_files(const HtmlPage& page, std::string_view extension,
                                  const std::string& tag) {
  std::string html;
  for (const std::span<const EmbeddedFile> files : {get_common_page_files(), page.files}) {
    for (const EmbeddedFile& file : files) {
      if (!file.name.ends_with(extension)) continue;
      absl::StrAppend(&html, "<", tag, ">\n", std::string(file.content), "</", tag, ">\n");
    }
  }
  return html;
}

}  // namespace

std::string render_page(const HtmlPage& page) {
  // In JSON a `<` can only be inside a string. Without any, the data cannot end its element.
  const std::string data = absl::StrReplaceAll(std::string(page.data), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      std::string(find_by_name(get_common_page_files(), "file", "page.html").content),
      {{"{{title}}", escape_html(page.title)},
       {"{{styles}}", render_embedded_files(page, ".css", "style")},
       {"{{body}}", std::string(page.body)},
       {"{{data}}", data},
       {"{{scripts}}", render_embedded_files(page, ".js", "script")}});
}

bool is_generated_page(std::string_view html) {
  constexpr std::string_view generator_tag = R"(<meta name="generator" content="faultline" />)";
  // Pages from before the generator tag are recognized by their title.
  constexpr std::string_view legacy_title = "<title>Runs · faultline</title>";
  return html.find(generator_tag) != std::string_view::npos ||
         html.find(legacy_title) != std::string_view::npos;
}

std::string escape_html(std::string_view text) {
  return absl::StrReplaceAll(
      escape_control_characters(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace faultline
