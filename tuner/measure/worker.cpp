#include "tuner/measure/worker.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <map>

#include "logic/base/error.hpp"
#include "tuner/measure/channel.hpp"
#include "tuner/measure/stopwatch.hpp"
#include "tuner/timing_model.hpp"
#include "tuner/verify/matrix.hpp"
#include "tuner/verify/verify.hpp"

namespace gemmsmith {
namespace {

using Status = Outcome::Status;

class JobServer {
 public:
  explicit JobServer(std::shared_ptr<Device> device) : device_(std::move(device)), stopwatch_(*device_) {}

  Outcome answer(Message& request) {
    const auto job = unpack<Job>(request.at(0));
    const Library& library = library_of(request);
    const Solution solution{&library.table().kernels.front(), job.options};
    const Selector& selector = library.selector();
    const std::size_t workspace = selector.planner().workspace_bytes(solution, job.test.problem, selector.hardware());
    try {
      prepare(job, workspace);
    } catch (const Error& error) {
      return {Status::no_memory, 0, error.what()};
    }
    switch (job.task) {
      case Task::time: return {Status::ok, time(job, library, solution)};
      case Task::model: return {Status::ok, model(job, library, solution)};
      case Task::verify: break;
    }
    const auto launch = [&](const Operands& operands) { library.run(solution, job.test.problem, operands); };
    // The emulator finds races by itself. On a GPU they show only as results that differ.
    Verdict verdict = trial_->run(workspace, launch, device_->info().emulated ? 1 : 2);
    if (verdict.passed()) return {};
    trial_.reset();  // the kernel may have damaged its inputs
    return {Status::wrong, 0, std::move(verdict.failure)};
  }

 private:
  const Library& library_of(Message& request) {
    const std::string& name = request.at(1);
    if (request.size() == 2) return libraries_.at(name);
    Table table = decode_table(request[2]);
    for (std::size_t index = 0; index < table.code_objects.size(); ++index) {
      table.code_objects[index].bytes = std::move(request.at(3 + index));
    }
    return libraries_.try_emplace(name, device_, std::move(table)).first->second;
  }

  /// Does all the allocating, so that a lack of memory is not taken for a kernel's fault.
  void prepare(const Job& job, std::size_t workspace) {
    if (job.task == Task::model) return;
    const std::string description = job.task == Task::verify ? to_string(job.test) : "";
    if (description != trial_description_) trial_.reset();
    if (job.task == Task::time) return stopwatch_.prepare(job.test.problem, workspace);

    std::size_t tensors = 0;
    for (const auto& shape : verification::shapes_of(job.test.problem).all()) tensors += shape.bytes();
    if (2 * (tensors + workspace) > device_->free_bytes()) stopwatch_.release();
    if (!trial_) trial_.emplace(*device_, job.test);
    trial_description_ = description;
    const DeviceBuffer room_for_the_workspace(*device_, workspace);
  }

  double time(const Job& job, const Library& library, const Solution& solution) {
    // The first launch also warms up the code.
    const double first = stopwatch_.time(library, solution, job.test.problem, 1);
    if (first > job.hopeless_seconds || first > 10 * job.sample_seconds) return first;
    return stopwatch_.time(library, solution, job.test.problem, launches_to_fill(job.sample_seconds, first));
  }

  static double model(const Job& job, const Library& library, const Solution& solution) {
    return total_seconds(
        model_solution(solution, job.test.problem, library.selector().hardware(), library.table().code_objects));
  }

  std::shared_ptr<Device> device_;
  Stopwatch stopwatch_;
  std::map<std::string, Library> libraries_;
  std::optional<Trial> trial_;  // kept for the next kernel on the same case
  std::string trial_description_;
};

void serve(const Channel& parent, const std::string& device_id) {
  std::shared_ptr<Device> device;
  try {
    device = open_device(device_id);
  } catch (const Error& error) {
    return parent.send({pack(error.kind()), error.what()});
  }
  const DeviceInfo& info = device->info();
  parent.send({pack(info.hardware), std::string(info.hardware.arch), info.id, info.name, pack(info.emulated)});

  JobServer server(device);
  while (true) {
    Message request = parent.receive();
    Outcome outcome;
    try {
      outcome = server.answer(request);
    } catch (const Error& error) {
      outcome = {Status::fault, 0, error.what()};
    } catch (const std::bad_alloc&) {
      outcome = {Status::no_memory, 0, "the host is out of memory"};
    }
    parent.send({pack(outcome.status), pack(outcome.seconds), outcome.detail});
  }
}

}  // namespace

int serve_jobs(const std::string& device_id) {
  // It ends with its parent and no sooner, or an interrupt would be journaled as some kernel's crash.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int interrupt : {SIGINT, SIGTERM, SIGHUP}) std::signal(interrupt, SIG_IGN);
  try {
    serve(Channel(kWorkerDescriptor), device_id);
  } catch (const Channel::Closed&) {
    return 0;
  }
  return 1;
}

}  // namespace gemmsmith
