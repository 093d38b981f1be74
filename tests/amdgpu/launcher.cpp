#include "tests/amdgpu/launcher.hpp"

#include "logic/base/error.hpp"

namespace gemmsmith::test {

Launcher::Launcher(const Library& library, int units, int dies)
    : library_(library), chip_(library.device().info().hardware) {
  chip_.compute_units = units;
  chip_.dies = dies;
  for (const CodeObject& object : library.table().code_objects) {
    const std::shared_ptr<Module> module = library.device().load(object.bytes);
    for (const std::string& name : object.entry_points) modules_[name] = module;
  }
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

StreamJob Launcher::job(const Solution& solution, const TestCase& test) {
  return {test, workspace_bytes(solution, test.problem),
          [=, this](const Operands& operands, Stream stream) { run(solution, test.problem, operands, stream); }};
}

void Launcher::launch(const Launch& launch) {
  const std::string name(launch.entry_point);
  Launch sent = launch;
  if (hook_) hook_(sent, *reinterpret_cast<amdgpu::Arguments*>(sent.arguments.data()));
  library_.device().launch(modules_.at(name)->function(name), sent, stream_);
}

}  // namespace gemmsmith::test
