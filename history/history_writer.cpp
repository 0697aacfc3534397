#include "history/history_writer.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fmt/compile.h>

#include "base/errors.h"
#include "history/items.h"
#include "history/nemesis_lines.h"

namespace faultline {
namespace {

constexpr std::size_t flush_bytes = 1 << 16;

// Formats into a stack buffer, which is several times faster than growing `out` incrementally.
// Every field is a number or a short built-in name, so it fits and needs no escaping.
template <class Format, class... Fields>
void append_formatted(std::string& out, Format format, const Fields&... fields) {
  std::array<char, 256> text;
  out.append(text.data(), fmt::format_to(text.data(), format, fields...) - text.data());
}

void append_value(std::string& out, std::int64_t value, const std::vector<std::int64_t>& list) {
  if (!list.empty()) {
    append_items(out, list);
  } else if (value == no_value) {
    out += "null";
  } else {
    append_formatted(out, FMT_COMPILE("{}"), value);
  }
}

}  // namespace

HistoryWriter::HistoryWriter(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  flush_output();
}

void HistoryWriter::record_metadata(const TestMetadata& setup) {
  buffer_ += format_metadata_line(setup);
  ++next_index_;
  flush_output();
}

void HistoryWriter::record_invocation(PendingOperation& call) {
  call.op.index = next_index_++;
  write_event(call, false);
}

void HistoryWriter::record_completion(PendingOperation& call) {
  call.op.end_index = next_index_++;
  write_event(call, true);
}

// Flushes, so that a fault is in the file before it is injected.
void HistoryWriter::record_action_start(NemesisOperation& action) {
  action.index = next_index_++;
  buffer_ += format_start_line(action);
  flush_output();
}

void HistoryWriter::record_action_end(const NemesisOperation& action) {
  buffer_ += format_end_line(action, next_index_++);
  flush_output();
}

void HistoryWriter::flush_output() {
  if (file_) file_ << buffer_ << std::flush;
  buffer_.clear();
  if (!file_) {
    throw HarnessError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  }
}

void HistoryWriter::write_event(const PendingOperation& call, bool has_ended) {
  const Operation& op = call.op;
  append_formatted(
      buffer_,
      FMT_COMPILE(R"({{"index":{},"time":{},"type":"{}","process":{},"f":"{}","key":{},"value":)"),
      has_ended ? op.end_index : op.index,
      (has_ended ? op.completion_time : op.invocation_time).count(),
      has_ended ? get_name(op.outcome) : "invoke", op.process, get_name(op.function), op.key);
  append_value(buffer_, op.value, has_ended && op.is_read() ? call.results : call.arguments);
  if (call.error == not_applied) append_value(buffer_ += R"(,"found":)", op.value, {});
  append_formatted(buffer_, FMT_COMPILE(R"(,"node":"n{}","level":"{}")"), op.node + 1,
                   get_name(op.level));
  if (is_serial(op.serial))
    append_formatted(buffer_, FMT_COMPILE(R"(,"serial":"{}")"), get_name(op.serial));
  if (op.timestamp != no_value)
    append_formatted(buffer_, FMT_COMPILE(R"(,"timestamp":{})"), op.timestamp);
  if (op.is_final) buffer_ += R"(,"final":true)";
  if (op.fallback_count > 0)
    append_formatted(buffer_, FMT_COMPILE(R"(,"fallbacks":{})"), int{op.fallback_count});
  if (!call.error.empty()) buffer_.append(R"(,"error":")").append(call.error) += '"';
  buffer_ += "}\n";
  if (buffer_.size() >= flush_bytes) flush_output();
}

}  // namespace faultline
