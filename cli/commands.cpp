#include "cli/commands.h"

#include "cli/check_command.h"
#include "cli/cluster_command.h"
#include "cli/hunt_command.h"
#include "cli/matrix_command.h"
#include "cli/node_command.h"
#include "cli/reference_command.h"
#include "cli/ring_command.h"
#include "cli/run_command.h"
#include "cli/suite_command.h"

namespace faultline {

std::vector<Command> get_commands() {
  std::vector<Command> command_list;
  command_list.push_back(make_run_command());
  command_list.push_back(make_check_command());
  command_list.push_back(make_hunt_command());
  command_list.push_back(make_matrix_command());
  command_list.push_back(make_ring_command());
  command_list.push_back(make_suite_command());
  command_list.push_back(make_cluster_command());
  command_list.push_back(make_node_command());
  command_list.push_back(make_reference_command());
  return command_list;
}

}  // namespace faultline
