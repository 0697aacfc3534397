#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "cql/frame.h"
#include "cql/notation.h"
#include "cql/response.h"
#include "internode/framing.h"
#include "runtime/wait.h"
#include "tests/fuzz/fuzz_cluster.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/paths.h"

namespace faultline::fuzz {
namespace {

using cql::Opcode;

// Starting a cluster is slower than running an input, so each cluster is reused for 64 inputs.
template <bool (*Feed)(FuzzCluster&, const std::string&)>
auto bind_to_cluster(internode::Address count) {
  return [count, cluster = std::shared_ptr<FuzzCluster>(),
          input_count = 0](const std::string& input) mutable {
    constexpr int inputs_per_cluster = 64;
    if (input_count % inputs_per_cluster == 0) {
      cluster = std::make_shared<FuzzCluster>(count);
      cluster->populate_data();
    }
    ++input_count;
    return Feed(*cluster, input);
  };
}

// A table's definition and each of its statements, as samples of two lines.
std::vector<std::string> load_statement_samples() {
  std::vector<std::string> samples;
  std::string table;
  for (const std::string& line : split_text(
           read_file(testing::get_source_directory() / "tests/data/cql/statements.cql"), '\n')) {
    if (line.starts_with("CREATE TABLE t ")) table = line;
    samples.push_back(table + "\n" + line);
  }
  return samples;
}

bool run_statements(FuzzCluster& cluster, const std::string& input) {
  cluster.execute_statement("DROP TABLE ks.t");
  bool accepted = true;
  for (const std::string& line : split_text(input, '\n')) {
    const std::optional<cql::Error> error = cluster.execute_statement(line).error;
    if (error && error->code == cql::ErrorCode::server) throw HarnessError(error->message);
    accepted &= !error;
  }
  return accepted;
}

template <class Write>
std::string encode_request(Opcode opcode, const Write& write) {
  std::string bytes;
  cql::begin_frame(bytes, cql::FrameDirection::request, 1, opcode);
  cql::ProtocolWriter out(bytes);
  write(out);
  cql::end_frame(bytes, 0);
  return bytes;
}

std::string exchange_frames(FuzzCluster& cluster, const std::string& requests) {
  std::string responses;
  const std::unique_ptr<Stream> stream =
      cluster.get_host().open_connection(FuzzCluster::get_endpoint());
  stream->start_reading({.on_receive = [&](std::string_view bytes) { responses += bytes; },
                         .on_close = [](const CloseReason&) {}});
  stream->send_bytes(requests);
  sleep_for(cluster.get_host(), 20ms);
  return responses;
}

// Returns requests for the server's parser, and the server's responses for the client's parser.
std::vector<std::string> make_frame_samples() {
  const std::string startup = encode_request(Opcode::startup, [](cql::ProtocolWriter& out) {
    out.write_fixed<std::uint16_t>(1);
    out.write_string("CQL_VERSION");
    out.write_string("3.0.0");
  });
  const std::string_view select = "SELECT * FROM ks.t WHERE k = ?";
  const std::string prepare = encode_request(
      Opcode::prepare, [&](cql::ProtocolWriter& out) { out.write_long_string(select); });
  const std::string query = encode_request(Opcode::query, [&](cql::ProtocolWriter& out) {
    out.write_long_string(select);
    out.write_level(ConsistencyLevel::one);
    out.write_fixed<std::uint8_t>(cql::query_flag::values | cql::query_flag::page_size);
    out.write_fixed<std::uint16_t>(1);
    out.write_long_string(to_bytes(1));
    out.write_fixed(1);
  });
  const std::string batch = encode_request(Opcode::batch, [](cql::ProtocolWriter& out) {
    out.write_raw({"\0\0\1\0", 4});
    out.write_long_string("INSERT INTO ks.t (k, c, s) VALUES (1, 2, ?)");
    out.write_fixed<std::uint16_t>(1);
    out.write_long_string(cql::pack_value(cql::TypeId::set, {to_bytes(5), to_bytes(4)}));
    out.write_level(ConsistencyLevel::one);
    out.write_fixed<std::uint8_t>(0);
  });
  FuzzCluster cluster(1);
  cluster.populate_data();
  std::vector<std::string> samples;
  for (const std::string& entry : {prepare, query, batch}) {
    samples.push_back(startup + entry);
    samples.push_back(exchange_frames(cluster, startup + entry));
  }
  return samples;
}

// Returns whether `bytes` contains a result that the client can parse.
bool parse_responses(std::string_view bytes) try {
  cql::FrameSplitter splitter;
  splitter.feed_bytes(bytes);
  bool has_result = false;
  while (const std::optional<cql::Frame> frame = splitter.read_next_frame()) {
    if (frame->opcode != Opcode::result && frame->opcode != Opcode::error) continue;
    if (frame->body.starts_with(to_bytes(static_cast<std::int32_t>(cql::ResultKind::prepared)))) {
      has_result |= !cql::read_prepared(*frame).id.empty();
    } else {
      has_result |= !cql::read_response(*frame, nullptr).error;
    }
  }
  return has_result;
} catch (const MalformedBytesError&) {
  return false;
}

bool send_frames(FuzzCluster& cluster, const std::string& input) {
  const bool served = parse_responses(exchange_frames(cluster, input));
  return parse_responses(input) || served;
}

// Returns one encoded message for each verb that a node receives.
std::vector<std::string> make_message_samples() {
  FuzzCluster cluster(2);
  cluster.populate_data();
  cluster.run_admin_operation(AdminOperation::repair);
  cql::Client other(cluster.get_host(), FuzzCluster::get_endpoint(2));
  for (const std::string_view statement :
       {"SELECT * FROM ks.t WHERE v = 'a' ALLOW FILTERING", "ALTER TABLE ks.t ADD more int",
        "UPDATE ks.t SET v = 'c' WHERE k = 2 AND c = 1 IF v = 'b'", "DELETE FROM ks.t WHERE k = 9",
        "UPDATE ks.n SET v = v + 1 WHERE k = 1"}) {
    wait_for_callback<cql::Response>(cluster.get_host(), [&](const auto& handler) {
      other.send_query(statement, {.level = ConsistencyLevel::all}, handler);
    });
  }
  std::set<internode::Verb> seen;
  std::vector<std::string> samples;
  for (const internode::Message& message : cluster.get_received_messages()) {
    if (seen.insert(message.verb).second) encode_message(message, samples.emplace_back());
  }
  return samples;
}

// Feeds `input` both as raw connection bytes and inside a valid frame, which passes the checksums.
bool send_message(FuzzCluster& cluster, const std::string& input) {
  std::string framed;
  internode::write_frames(input, framed);
  bool delivered = false;
  for (const std::string& bytes : {input, framed}) {
    try {
      internode::MessageSplitter().feed_bytes(bytes, [&](const internode::MessageView& view) {
        const auto now_ms = static_cast<std::uint32_t>(cluster.get_host().get_wall_clock() / 1000);
        cluster.deliver_message({view.id, view.verb, now_ms, 2000, std::string(view.payload)});
        delivered = true;
      });
      internode::read_handshake(bytes);
    } catch (const MalformedBytesError&) {
      continue;
    }
  }
  sleep_for(cluster.get_host(), 5ms);
  return delivered;
}

// The input replaces the largest file whose name starts with `prefix`, on a disk with every kind of
// data.
FuzzTarget make_stored_file_target(std::string_view name, std::string_view prefix, bool flushed) {
  FuzzCluster filled(1);
  filled.populate_data();
  if (flushed) filled.run_admin_operation(AdminOperation::flush);
  const FileContents files = filled.read_files();
  const std::string file = std::ranges::max_element(files, {}, [&](const auto& entry) {
                             return entry.first.starts_with(prefix) ? entry.second.size() : 0;
                           })->first;
  const auto start_with_file = [files, file](const std::string& input) {
    FileContents changed = files;
    changed[file] = input;
    std::unique_ptr<FuzzCluster> cluster;
    try {
      cluster = std::make_unique<FuzzCluster>(1, changed);
    } catch (const HarnessError&) {
      return false;
    }
    return cluster->execute_statement("SELECT * FROM ks.t").get_row_count() == 2 &&
           cluster->run_admin_operation(AdminOperation::compact).is_ok();
  };
  return {name, [sample = files.at(file)] { return std::vector{sample}; }, start_with_file};
}

}  // namespace

std::vector<FuzzTarget> list_node_targets() {
  return {{"cql-text", load_statement_samples, bind_to_cluster<run_statements>(1)},
          {"cql-frames", make_frame_samples, bind_to_cluster<send_frames>(1)},
          {"internode", make_message_samples, bind_to_cluster<send_message>(2)},
          make_stored_file_target("commit-log", "commitlog", false),
          make_stored_file_target("sstable", "sstable", true)};
}

}  // namespace faultline::fuzz
