#include <catch2/catch.hpp>

#include "base/bytes.h"
#include "base/consistency_level.h"
#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "base/time.h"
#include "tests/support/paths.h"

namespace faultline {

using Catch::Contains;

TEST_CASE("durations are read with or without a unit") {
  CHECK(parse_duration("90") == 90s);
  CHECK(parse_duration(" 1.5 S") == 1500ms);
  CHECK(parse_duration("-1500ms") == -1500ms);
  CHECK(parse_duration("12d") == 288h);
  for (const char* invalid : {"", "soon", "5 weeks", "nan", "inf", "1e30d"}) {
    CHECK_THROWS_AS(parse_duration(invalid), InputError);
  }
}

TEST_CASE("durations are formatted exactly, or rounded for display") {
  CHECK(format_exact_duration(90s) == "90s");
  CHECK(format_exact_duration(-1500ms) == "-1500ms");
  CHECK(format_duration(35240us) == "35.2 ms");
  CHECK(format_duration(999900us) == "1 s");
  CHECK(format_duration(90s) == "90 s");
  CHECK(format_duration(288h) == "12 d");
}

TEST_CASE("names are case-insensitive, and a typo gets a suggestion") {
  CHECK(parse_level("local-Quorum") == ConsistencyLevel::local_quorum);
  CHECK_THROWS_WITH(parse_level("qourum"), Contains("did you mean 'QUORUM'"));
  CHECK_THROWS_WITH(parse_level("strongest"), Contains("choose from ANY, ONE"));
}

TEST_CASE("vints have Cassandra's layout at every length") {
  std::string bytes;
  ByteWriter(bytes).write_vint(256000);
  CHECK(bytes == std::string("\xC3\xE8\x00", 3));
  for (int bit = 0; bit < 64; ++bit) {
    for (const std::uint64_t number : {(1ULL << bit) - 1, 1ULL << bit, ~0ULL >> bit}) {
      bytes.clear();
      ByteWriter(bytes).write_vint(number);
      ByteReader reader(bytes);
      CHECK(reader.read_vint() == number);
      CHECK(reader.empty());
    }
  }
  CHECK_THROWS_AS(ByteReader("\xC3\xE8").read_vint(), MalformedBytesError);
}

TEST_CASE("user text is escaped for terminals and quoted for shells") {
  CHECK(escape_control_characters("a\x1b[2J\xC2\x9B\né") == "a\\x1b[2J\\u009b\né");
  CHECK(quote_shell_argument("eu:3,us:3") == "eu:3,us:3");
  CHECK(quote_shell_argument("it's $HOME") == "'it'\\''s $HOME'");
}

TEST_CASE("a file that cannot be read is named with the reason") {
  const testing::TestDirectory directory;
  CHECK(read_file(directory.create_file("empty", "")).empty());
  CHECK_THROWS_WITH(read_file(directory.get_path() / "none"), Contains("none: No such file"));
  CHECK_THROWS_WITH(read_file(directory.get_path()), Contains("Is a directory"));
}

TEST_CASE("a file or stream over its size limit is rejected") {
  const testing::TestDirectory directory;
  const std::filesystem::path file = directory.create_file("large", std::string(1 << 20, 'x'));
  CHECK(read_file(file, 1).size() == 1 << 20);
  resize_file(file, (1 << 20) + 1);
  CHECK_THROWS_WITH(read_file(file, 1), Contains("large: the file is over the limit of 1 MiB"));
  CHECK_THROWS_WITH(read_file("/dev/zero", 1), Contains("over the limit of 1 MiB"));
}

}  // namespace faultline
