#pragma once

#include <string>
#include <vector>

#include "cluster/existing/cluster_file.h"

// These replace each `{name}` in a cluster file's commands and URLs with the variable's value, and
// keep other braces. They throw InputError for an unknown name that must be a variable, and for a
// value with shell metacharacters at a position where it cannot be quoted.
namespace faultline::existing {

// Each value is literal text, whatever quotes surround its placeholder.
std::string expand_script(const std::string& script, const TemplateVariables& variables,
                          const ClusterFile& file);

// For a program's argument list. Values are quoted only where a shell parses the argument, as with
// `ssh` and `sh -c`.
std::vector<std::string> expand_arguments(const std::vector<std::string>& arguments,
                                          const TemplateVariables& variables,
                                          const ClusterFile& file);

// Puts an IPv6 host in brackets, and percent-encodes datacenter and rack names.
std::string expand_url(const std::string& url, const TemplateVariables& variables,
                       const ClusterFile& file);

}  // namespace faultline::existing
