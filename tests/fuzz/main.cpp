// The libFuzzer entry points. scripts/fuzz.sh builds and runs this file.

#include <cstdlib>

#include <fmt/core.h>

#include "base/files.h"
#include "base/names.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

// Returns the target that $FUZZ_TARGET names, and writes its samples to the directory $SAMPLES.
faultline::fuzz::FuzzTarget select_target() {
  using namespace faultline;
  const char* name = std::getenv("FUZZ_TARGET");
  const std::vector<fuzz::FuzzTarget> targets = fuzz::list_all_targets();
  const fuzz::FuzzTarget& selected =
      find_by_name(targets, "FUZZ_TARGET", name != nullptr ? name : "");
  if (const char* directory = std::getenv("SAMPLES")) {
    int count = 0;
    for (const std::string& sample : selected.load_samples()) {
      write_file(fmt::format("{}/sample-{}", directory, ++count), sample);
    }
  }
  return selected;
}

faultline::fuzz::FuzzTarget target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  target = select_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  target.run_input({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
