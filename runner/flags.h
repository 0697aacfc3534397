#pragma once

#include <string>
#include <vector>

#include "config/arguments.h"
#include "runner/test_options.h"

namespace faultline {

// The flags that define a test. Each help text ends with the flag's default.
const std::vector<FlagDefinition>& get_test_flags();
// The same flags, for a command that chooses the unspecified values itself.
std::vector<FlagDefinition> get_test_flags_without_defaults();
// `--out` and `--json`.
const std::vector<FlagDefinition>& get_output_flags();

// Parses the test flags in `arguments`, each on its own, and ignores other flags. Throws InputError
// with the flag's source location.
TestOptions parse_test_options(const Arguments& arguments);

// Copies each option of `defaults` that `options` leaves unspecified. `settings` counts as one
// option.
void apply_default_options(TestOptions& options, const TestOptions& defaults);

// The inverse of `parse_test_options`.
Arguments to_arguments(const TestOptions& options);
// Formats `options` as a command line: `--rate 50 --set a=b`.
std::string format_flags(const TestOptions& options);
// Formats `options` as a test.toml with `defaults = "stock"`.
std::string format_flags_as_toml(const TestOptions& options);

}  // namespace faultline
