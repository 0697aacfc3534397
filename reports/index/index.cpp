#include "reports/index/index.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "reports/html/page.h"
#include "reports/index/listing.h"

namespace faultline {

std::span<const EmbeddedFile> get_index_page_files();

namespace {

std::string render_badge(std::string_view severity, std::string_view text) {
  return fmt::format(R"(<span class="badge {}">{}</span>)", severity, escape_html(text));
}

std::string render_verdict_badge(const ListedRun& run) {
  if (run.verdict == "valid") return render_badge("good", run.verdict);
  return render_badge(run.verdict == "invalid" ? "bad" : "warn", run.verdict);
}

// Formats 20270105T101500.123 as 2027-01-05 10:15:00.
std::string format_run_time(std::string time) {
  if (time.size() < 15 || time[8] != 'T') return time;
  time.resize(15);
  return time.insert(13, ":").insert(11, ":").replace(8, 1, " ").insert(6, "-").insert(4, "-");
}

std::string render_findings(const ListedRun& run, const ListedRun* previous) {
  const auto has_finding = [](const ListedRun& other, const ListedRun::ListedAnomaly& finding) {
    return contains(other.findings, finding);
  };
  const auto format_finding = [](const ListedRun::ListedAnomaly& finding) {
    return escape_html(finding.name + (finding.allowed ? ", allowed" : ", forbidden"));
  };
  std::string items;
  if (previous != nullptr && previous->verdict != run.verdict) {
    items += fmt::format("<li><mark>changed</mark> was {}</li>", escape_html(previous->verdict));
  }
  if (run.verdict == "unknown") items += fmt::format("<li>{}</li>", escape_html(run.reason));
  for (const ListedRun::ListedAnomaly& finding : run.findings) {
    items += fmt::format(
        R"(<li class="{}">{}{}</li>)", finding.allowed ? "allowed" : "forbidden",
        previous != nullptr && !has_finding(*previous, finding) ? "<mark>new</mark> " : "",
        format_finding(finding));
  }
  if (previous == nullptr) return items;
  for (const ListedRun::ListedAnomaly& finding : previous->findings) {
    if (!has_finding(run, finding))
      items +=
          fmt::format(R"(<li class="muted">resolved: <s>{}</s></li>)", format_finding(finding));
  }
  return items;
}

std::string render_run(const ListedRun& run, const ListedRun* previous) {
  return fmt::format(
      R"(<li class="run"><div>{}<br><small>{}</small></div><div><a href="./{}/report.html">{}</a>)"
      R"(<br><code class="muted">{}</code></div><ul>{}</ul></li>)"
      "\n",
      render_verdict_badge(run), escape_html(format_run_time(run.time)), escape_html(run.directory),
      escape_html(run.summary), escape_html(run.command), render_findings(run, previous));
}

}  // namespace

std::string render_index(const std::filesystem::path& store) {
  const RunListing listing = list_runs(store);
  const std::vector<ListedRun>& runs = listing.runs;
  std::string latest;
  std::string earlier;
  std::set<std::string_view> listed_tests;
  for (auto run = runs.begin(); run != runs.end(); ++run) {
    const auto previous = std::ranges::find(run + 1, runs.end(), run->test_id, &ListedRun::test_id);
    const bool is_latest = listed_tests.insert(run->test_id).second;
    std::string& section = is_latest ? latest : earlier;
    section += render_run(*run, previous == runs.end() ? nullptr : &*previous);
  }
  std::string body = fmt::format(
      R"(<h1>Runs</h1><p class="muted">Newest first; times are UTC. <mark>new</mark> and “resolved” compare a run )"
      R"(with the one before it that had the same command, apart from its seed.</p>)"
      R"(<h2>The last run of each test</h2><ol class="card">{}</ol>)",
      latest);
  if (!earlier.empty())
    body += fmt::format(R"(<h2>Earlier runs</h2><ol class="card">{}</ol>)", earlier);
  if (listing.omitted_count > 0) {
    body += fmt::format(R"(<p class="muted">Not listed: {}.</p>)",
                        format_count(listing.omitted_count, "older run"));
  }
  return render_page({.title = "Runs", .body = body, .files = get_index_page_files()});
}

}  // namespace faultline
