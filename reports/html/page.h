#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/embedded_file.h"

namespace faultline {

// A self-contained HTML file, whose content security policy forbids all requests. Every page
// includes page.css and dom.js.
struct HtmlPage {
  std::string_view title;  // plain text
  std::string_view body;   // HTML, inside <main>: pass all other text through `escape_html`
  std::string_view data;   // JSON, which scripts get from `getPageData()`; may be empty
  std::span<const EmbeddedFile> files;  // the page's own .css and .js, in the order they load
};

std::string render_page(const HtmlPage& page);

// Whether `render_page` produced `html`.
bool is_generated_page(std::string_view html);

// Escapes `text` for an element's content or a quoted attribute.
std::string escape_html(std::string_view text);

}  // namespace faultline
