#pragma once

#include <string>

#include "history/result.h"

namespace faultline {

// A result in GitHub's Markdown, for a CI job's summary. Users' text is escaped.
std::string render_markdown_summary(const Result& result);

}  // namespace faultline
