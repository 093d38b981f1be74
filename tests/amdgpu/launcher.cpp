#include "tests/amdgpu/launcher.hpp"

#include <algorithm>

#include "logic/base/error.hpp"

namespace gemmsmith::test {

Launcher::Launcher(const Library& library, int units, int dies)
    : library_(library), chip_(library.device().info().hardware) {
  chip_.compute_units = units;
  chip_.dies = dies;
}

std::size_t Launcher::workspace_bytes(const Solution& solution, const Problem& problem) const {
  return launch_planner(chip_).workspace_bytes(solution, problem, chip_);
}

void Launcher::run(const Solution& solution, const Problem& problem, const Operands& operands, Stream stream,
                   const Hook& hook) {
  stream_ = stream;
  hook_ = hook;
  launch_planner(chip_).launch(solution, problem, operands, chip_, *this);
}

Verdict Launcher::verify(const Solution& solution, const TestCase& test, int runs, const Hook& hook) {
  try {
    const auto launch = [&](const Operands& operands) { run(solution, test.problem, operands, nullptr, hook); };
    return gemmsmith::verify(library_.device(), test, workspace_bytes(solution, test.problem), launch, runs);
  } catch (const Error& error) {
    return {error.what()};
  }
}

void Launcher::launch(const Launch& launch) {
  const std::string name(launch.entry_point);
  const CodeObject& object = *std::ranges::find_if(library_.table().code_objects, [&](const CodeObject& candidate) {
    return std::ranges::count(candidate.entry_points, name) != 0;
  });
  std::unique_ptr<Module>& module = modules_[&object];
  if (!module) module = library_.device().load(object.bytes);
  Launch sent = launch;
  if (hook_) hook_(sent, *reinterpret_cast<amdgpu::Arguments*>(sent.arguments.data()));
  library_.device().launch(module->function(name), sent, stream_);
}

}  // namespace gemmsmith::test
