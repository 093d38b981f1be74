#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "generator/files.hpp"
#include "logic/base/error.hpp"
#include "logic/targets/hardware.hpp"
#include "runtime/frontends/statistics.hpp"
#include "runtime/library/call_log.hpp"
#include "runtime/library/installation.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/commands/commands.hpp"
#include "tuner/exec/program.hpp"
#include "tuner/library/tables.hpp"

namespace gemmsmith {
namespace {

struct ExecOptions {
  std::filesystem::path library;
  std::filesystem::path log;
  bool stats = false;
  std::vector<std::string> program;
};

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

/// The user's own entries stay first: a sanitizer's runtime must be, and a tracer then sees every call.
void append_to_list(const char* variable, const std::string& entry) {
  if (entry.find(':') != std::string::npos) {
    throw Error(ErrorKind::environment, "{} cannot hold {}: move Gemmsmith to a path without a colon", variable, entry);
  }
  const std::optional<std::string> list = environment_variable(variable);
  set_variable(variable, list ? *list + ':' + entry : entry);
}

/// A front end does nothing until the program calls its vendor's library, so those for GPUs can all be loaded. The one
/// for the host's BLAS moves work to the GPU that was never meant for it, and so waits to be asked.
void preload_front_ends() {
  std::vector<std::string> names{"cublas", "hipblaslt", "rocblas"};
  if (environment_variable("GEMMSMITH_BLAS_MIN_FLOPS")) names.emplace_back("blas");
  std::filesystem::path folder;
  for (const std::string& name : names) {
    const std::filesystem::path file = installed_file(fmt::format("libgemmsmith_{}.so", name));
    if (!exists(file)) throw Error(ErrorKind::environment, "the installation lacks {}", file.string());
    // LD_PRELOAD is cut at spaces, and LD_LIBRARY_PATH is not.
    const bool has_space = file.string().find(' ') != std::string::npos;
    if (has_space) folder = file.parent_path();
    append_to_list("LD_PRELOAD", has_space ? file.filename() : file);
  }
  if (!folder.empty()) append_to_list("LD_LIBRARY_PATH", folder);
}

/// On an emulated device, the program's own HIP calls must reach the emulator too.
void offer_emulator() {
  const std::string device = environment_variable("GEMMSMITH_DEVICE").value_or("");
  if (!device.starts_with("emu:")) return;
  const std::string arch(hardware_for(device.substr(device.find(':') + 1)).arch);
  if (!environment_variable("GEMMSMITH_EMU_DEVICES")) set_variable("GEMMSMITH_EMU_DEVICES", arch);
  append_to_list("LD_LIBRARY_PATH", shipped_library_folder() / "emulator");
}

/// The paths are absolute, as the program may change its working folder. A mistake in one is reported now, since the
/// front ends could only pass every call on.
void prepare_environment(const ExecOptions& options) {
  if (!options.library.empty()) {
    read_tables(options.library);
    set_variable("GEMMSMITH_LIBRARY", absolute(options.library));
  }
  if (!options.log.empty()) {
    set_variable("GEMMSMITH_LOG", absolute(options.log));
    const CallLog opened({});
  }
  offer_emulator();
  preload_front_ends();
}

std::string outcome_text(const blas::Statistics::Row& row) {
  if (row.verdict == blas::Verdict::served) return "served";
  return fmt::format("{}: {}", row.verdict == blas::Verdict::declined ? "passed on" : "failed", row.reason);
}

void print_statistics(const std::vector<blas::Statistics::Row>& rows) {
  std::size_t calls = 0;
  std::size_t served = 0;
  std::string table;
  for (const blas::Statistics::Row& row : rows) {
    calls += row.calls;
    if (row.verdict == blas::Verdict::served) served += row.calls;
    table += fmt::format("\n{:>10}  {:<9}  {}", row.calls, row.library, outcome_text(row));
  }
  if (calls == 0) {
    table =
        "\nNo GEMM reached us. A preload cannot reach a program that links its BLAS statically, looks its functions "
        "up\n"
        "in a handle (as JAX does on CUDA), or multiplies with kernels of its own.";
  }
  note(fmt::format("gemmsmith: served {} of {}{}", served, counted(calls, "GEMM call"), table));
}

int run_and_count(const std::vector<std::string>& program) {
  const TemporaryDirectory directory;
  const std::filesystem::path file = directory / "statistics";
  blas::Statistics::create(file);
  const blas::Statistics statistics(file);
  set_variable(blas::Statistics::kVariable, file);
  const int status = supervise_program(program);
  print_statistics(statistics.rows());
  return status;
}

void execute_program(const ExecOptions& options) {
  if (options.program.empty())
    throw Error(ErrorKind::bad_input, "give the program after --, as in: exec -- python a.py");
  prepare_environment(options);
  if (!options.stats) become_program(options.program);
  end_like(run_and_count(options.program));
}

}  // namespace

Command exec_command() {
  const auto options = std::make_shared<ExecOptions>();
  return {"exec",
          "Run an unmodified program, given after --, with our kernels in place of cuBLAS's, hipBLASLt's and rocBLAS's",
          "gemmsmith exec --stats --log gemms.log -- python train.py",
          {{"--library DIR", &options->library, "A tuned library to use before the shipped one"},
           {"--log FILE", &options->log, "Append each GEMM that is served to this file, which `tune` reads"},
           {"--stats", &options->stats, "At the end, count the calls that were served and passed on, with reasons"}},
          [options] { execute_program(*options); },
          &options->program};
}

}  // namespace gemmsmith
