#include "history/jepsen/history.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "history/jepsen/pasted_text.h"
#include "history/jepsen/readers.h"

namespace faultline::jepsen {
namespace {

constexpr std::size_t max_history_mebibytes = 4096;

// A file's contents, decompressed if gzipped, followed by a NUL byte.
class InputBuffer {
 public:
  InputBuffer(const std::filesystem::path& path, const std::string& name) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
        path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
    struct stat status = {};
    if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) == 0)
      check_file_size(name, status.st_size, max_history_mebibytes);
    constexpr unsigned block = 1 << 20;
    for (int count = 1; count > 0; size_ += std::max(count, 0)) {
      check_file_size(name, size_, max_history_mebibytes);
      reserve_additional(block + 1);
      count = gzread(file.get(), bytes_.get() + size_, block);
      throw_if_interrupted();
      // The parser rejects binary input, so there is no need to decompress the rest.
      if (count > 0 && std::memchr(bytes_.get() + size_, 0, count) != nullptr) {
        size_ += std::exchange(count, 0);
      }
    }
    bytes_.get()[size_] = '\0';
    int code = Z_OK;
    const char* message = gzerror(file.get(), &code);
    if (code == Z_ERRNO) throw InputError(fmt::format("cannot read {}", message));
    if (code != Z_OK) {
      reject_line(name, std::ranges::count(get_view(), '\n') + 1,
                  "the gzip data is truncated or damaged here");
    }
  }

  std::string_view get_view() const { return {bytes_.get(), size_}; }

 private:
  // Unlike a std::string, realloc grows a large block without copying or clearing it.
  void reserve_additional(std::size_t byte_count) {
    if (size_ + byte_count <= capacity_) return;
    capacity_ = (size_ + byte_count) * 2;
    bytes_.reset(static_cast<char*>(std::realloc(bytes_.release(), capacity_)));
    if (!bytes_) throw HarnessError("out of memory");
  }

  std::unique_ptr<char, void (*)(void*)> bytes_{nullptr, std::free};
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

std::filesystem::path find_history_file(const std::filesystem::path& directory) {
  for (const char* subdirectory : {"", "latest"}) {
    for (const char* name :
         {"history.edn", "history.json", "history.jsonl", "history.txt", "jepsen.log"}) {
      for (const char* extension : {"", ".gz"}) {
        std::filesystem::path file = directory / subdirectory / (std::string(name) + extension);
        if (exists(file)) return file;
      }
    }
  }
  throw InputError(fmt::format("{} holds no history.edn, history.json, history.txt or jepsen.log",
                               directory.string()));
}

// Returns nullopt if `text` is in a column format rather than EDN or JSON.
std::optional<EdnParser::InputSyntax> detect_syntax(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || text[start] == ';') return EdnParser::InputSyntax::edn;
  const std::string_view first_token =
      text.substr(start, text.find_first_of(" \t\r\n", start) - start);
  const bool is_clojure_source =
      first_token == "(def" || first_token == "(ns" ||
      (first_token.starts_with('(') && first_token.ends_with("history")) ||
      first_token.starts_with("'[") || first_token.starts_with("'(");
  if (is_clojure_source) return EdnParser::InputSyntax::edn;
  const std::size_t inner = text.find_first_not_of(" \t\r\n[({", start);
  if (inner == std::string_view::npos) return EdnParser::InputSyntax::edn;
  if (text[inner] == '"') return EdnParser::InputSyntax::json;
  const bool has_map = text.substr(0, inner).find('{') != std::string_view::npos;
  // A log's lines may begin with a time or a level in brackets.
  if (has_map || std::string_view("#;])").find(text[inner]) != std::string_view::npos ||
      inner - start > 3) {
    return EdnParser::InputSyntax::edn;
  }
  return std::nullopt;
}

// Jepsen logs from this namespace in every test, even one that ends before its first operation.
bool is_jepsen_log(std::string_view text) {
  return text.find("jepsen.core") != std::string_view::npos;
}

}  // namespace

void History::reject_operation(const Operation& operation, std::string_view message) const {
  reject_line(file, operation.line, message);
}

void History::reject_result(const Operation& operation, std::string_view message) const {
  reject_line(file, operation.end_line, message);
}

History parse_history(std::string file, std::string_view text) {
  History history{.file = std::move(file)};
  text = strip_bom(text);
  if (const std::size_t offset = text.find('\0'); offset != std::string_view::npos) {
    reject_line(history.file, std::ranges::count(text.substr(0, offset), '\n') + 1,
                offset < 4 ? "this is UTF-16 or binary; a history must be UTF-8 text"
                           : "a NUL byte; a history must be text, such as history.edn");
  }
  const std::optional<std::string> normalized = normalize_pasted_text(text);
  if (normalized) text = *normalized;
  history.values.reserve(text.size() / 6);
  const std::optional<EdnParser::InputSyntax> syntax = detect_syntax(text);
  EdnParser parser(history.file, text, syntax.value_or(EdnParser::InputSyntax::edn),
                   history.values);
  EventPairer pairer(history);
  if (syntax) {
    read_maps(parser, pairer);
  } else if (!read_columns(text, parser, pairer) && !is_jepsen_log(text)) {
    parser.seek_to(text.data(), 1);
    parser.throw_expected(
        "a history in EDN, in JSON, or in the columns of history.txt or Jepsen's log");
  }
  return history;
}

History read_history(const std::filesystem::path& path) {
  const std::filesystem::path file =
      path != "-" && is_directory(path) ? find_history_file(path) : path;
  const std::string name = path == "-" ? "standard input" : file.string();
  return parse_history(name, InputBuffer(file, name).get_view());
}

Value parse_value(std::string_view source_name, const std::string& text, ValueStore& values) {
  EdnParser parser(source_name, text, EdnParser::InputSyntax::edn, values);
  const Value value = parser.parse_value();
  if (parser.peek_character() != '\0') parser.throw_expected("a single value");
  return value;
}

}  // namespace faultline::jepsen
