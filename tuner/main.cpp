#include "generator/files.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/measure/worker.hpp"

int main(int argc, char** argv) {
  using namespace gemmsmith;
  if (argc == 3 && argv[1] == kWorkerArgument) return serve_jobs(argv[2]);
  TemporaryDirectory::remove_all_on_interrupt();
  // clang-format off
  const std::vector<Command> commands{
      exec_command(),
      generate_command(),
      tune_command(),
      run_command(),
      select_command(),
      import_command(),
      export_command(),
      merge_command(),
      compare_command(),
      report_command(),
      inspect_command(),
      devices_command(),
      selftest_command(),
  };
  // clang-format on
  return run_command_line(commands, argc, argv);
}
