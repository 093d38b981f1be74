#include "tuner/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace gemmsmith;
  const std::vector<Command> commands{import_command()};
  return run_command_line(commands, argc, argv);
}
