#include "history/history_reader.h"

#include <cerrno>
#include <cstring>
#include <deque>
#include <fstream>
#include <future>
#include <utility>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "history/history_builder.h"
#include "history/history_lines.h"
#include "history/nemesis_lines.h"

namespace faultline {
namespace {

// The first line of a run on 1,000 nodes of 256 tokens has 6 MB.
constexpr std::size_t max_line_bytes = 16 << 20;
constexpr std::size_t chunk_bytes = 1 << 19;
// Parsing costs about three times as much as reading and building, so more chunks would not help.
constexpr std::size_t max_pending_chunk_count = 4;

// Reads a file in chunks of complete lines, parses them on other threads, and builds the history in
// order.
class HistoryFileReader {
 public:
  explicit HistoryFileReader(std::istream& in) : in_(in) {}

  History read_all_chunks() {
    for (bool is_first = true; in_; is_first = false) {
      throw_if_interrupted();
      if (chunks_.size() == max_pending_chunk_count) process_oldest_chunk();
      FileChunk& chunk = chunks_.emplace_back();
      std::string_view text = read_lines(chunk.bytes);
      if (is_first) text = strip_bom(text);
      chunk.lines =
          std::async(in_ ? std::launch::async : std::launch::deferred, parse_lines, text, is_first);
    }
    if (in_.bad()) throw InputError(std::strerror(errno));
    while (!chunks_.empty()) process_oldest_chunk();
    if (!has_metadata_) throw InputError("the history has no complete first event");
    History history = builder_.take_history();
    history.truncated_line = truncated_line_;
    return history;
  }

  std::uint64_t get_line_number() const { return line_number_; }

 private:
  struct FileChunk {
    std::string bytes;
    // declared last, so it is joined before `bytes` is freed
    std::future<std::vector<HistoryLine>> lines;
  };

  std::string_view read_lines(std::string& bytes) {
    bytes.reserve(chunk_bytes + 4096);
    bytes.resize(chunk_bytes);
    bytes.resize(in_.read(bytes.data(), chunk_bytes).gcount());
    const std::size_t last_line = bytes.rfind('\n') + 1;
    for (char next = 0;
         in_ && !bytes.ends_with('\n') && bytes.size() - last_line <= max_line_bytes;) {
      if (in_.get(next)) bytes += next;
    }
    bytes.append(line_padding, '\0');
    return {bytes.data(), bytes.size() - line_padding};
  }

  void process_oldest_chunk() {
    FileChunk& chunk = chunks_.front();
    for (HistoryLine& line : chunk.lines.get()) {
      if (line.text.size() > max_line_bytes) throw InputError("the line is longer than 16 MB");
      // The padding follows a last line that has no line feed.
      const bool is_unterminated = *std::to_address(line.text.end()) != '\n';
      if (line.kind == HistoryLine::HistoryLineKind::not_json && is_unterminated) {
        truncated_line_ = line_number_;
        break;
      }
      process_line(line);
      ++line_number_;
    }
    chunks_.pop_front();
  }

  void process_line(HistoryLine& line) {
    if (line.index) builder_.skip_to_index(*line.index);
    line.call.error = line.error;
    switch (line.kind) {
      case HistoryLine::HistoryLineKind::blank:
        return;
      case HistoryLine::HistoryLineKind::invocation:
        return builder_.record_invocation(line.call);
      case HistoryLine::HistoryLineKind::completion:
        return builder_.record_completion(line.call);
      case HistoryLine::HistoryLineKind::nemesis: {
        const bool is_first_event = !has_metadata_;
        has_metadata_ = true;
        return read_nemesis_line(line.text, is_first_event, builder_);
      }
      case HistoryLine::HistoryLineKind::not_json:
      case HistoryLine::HistoryLineKind::invalid:
        throw InputError(line.error);
    }
  }

  std::istream& in_;
  std::deque<FileChunk> chunks_;
  HistoryBuilder builder_;
  bool has_metadata_ = false;
  std::uint64_t line_number_ = 1;
  std::uint64_t truncated_line_ = 0;
};

}  // namespace

bool is_native_history(const std::filesystem::path& file) {
  std::string start(1024, ' ');
  if (!std::filesystem::is_regular_file(file)) return false;
  std::ifstream in(file, std::ios::binary);
  in.read(start.data(), std::ssize(start));
  // A tool that reorders keys may move the two below to the end of a long first line.
  if (strip_bom(start).starts_with("{\"") && start.find('\n') == std::string::npos) {
    for (char next = 0; start.size() < max_line_bytes && in.get(next) && next != '\n';)
      start += next;
  }
  std::erase(start, ' ');
  return start.find(R"("f":"test")") != std::string::npos &&
         start.find(R"("format":)") != std::string::npos;
}

History read_history(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  HistoryFileReader reader(in);
  try {
    return reader.read_all_chunks();
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}:{}: {}", file.string(), reader.get_line_number(), error.what()));
  }
}

}  // namespace faultline
