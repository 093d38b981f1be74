#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <set>

#include "logic/base/error.hpp"
#include "tuner/measure/channel.hpp"
#include "tuner/measure/worker.hpp"

namespace gemmsmith {
namespace {

using Status = Outcome::Status;

constexpr double kStartSeconds = 300;
/// A fresh worker frees the code of all earlier kernels.
constexpr std::size_t kMostKernelsPerWorker = 2000;

std::array<int, 2> connected_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(ErrorKind::environment, "cannot connect to a worker process: {}", std::strerror(errno));
  }
  return ends;
}

/// A child that is killed on destruction.
class WorkerProcess {
 public:
  WorkerProcess(const std::filesystem::path& program, const std::string& device_id)
      : WorkerProcess(program, device_id, connected_sockets()) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { end(); }

  /// Returns how it ended.
  std::string end() {
    if (id_ == 0) return {};
    int status = 0;
    kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
    id_ = 0;
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : fmt::format("exit status {}", WEXITSTATUS(status));
  }

  const Channel channel;
  std::set<std::string> known_kernels;

 private:
  WorkerProcess(const std::filesystem::path& program, std::string device_id, std::array<int, 2> ends)
      : channel(ends[0]) {
    const Channel childs_end(ends[1]);
    std::string name = "gemmsmith";
    std::string argument(kWorkerArgument);
    const std::array<char*, 4> arguments{name.data(), argument.data(), device_id.data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], kWorkerDescriptor);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);  // a driver's chatter is no result
    const int failure = posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error(ErrorKind::environment, "cannot start a worker process: {}", std::strerror(failure));
  }

  pid_t id_ = 0;
};

class WorkerBench final : public Bench {
 public:
  WorkerBench(std::string device_id, std::filesystem::path program)
      : device_id_(std::move(device_id)), program_(std::move(program)) {
    const Message greeting = start();
    info_ = {greeting.at(2), greeting.at(3), unpack<Hardware>(greeting.at(0)), unpack<bool>(greeting.at(4))};
    info_.hardware.arch = hardware_for(greeting.at(1)).arch;
  }

  const DeviceInfo& info() const override { return info_; }

  Outcome perform(const Job& job, const Table& library, double timeout_seconds) override {
    const Outcome outcome = attempt(job, library, timeout_seconds);
    // An earlier kernel, or something outside, may have brought the worker down. Only a fault that repeats counts.
    const bool may_be_innocent = outcome.status == Status::fault || outcome.status == Status::no_memory;
    return may_be_innocent ? attempt(job, library, timeout_seconds) : outcome;
  }

 private:
  Message start() {
    worker_.emplace(program_, device_id_);
    try {
      Message greeting = worker_->channel.receive(kStartSeconds);
      if (greeting.size() == 2) throw Error(unpack<ErrorKind>(greeting[0]), "{}", greeting[1]);
      return greeting;
    } catch (const Channel::Closed&) {
      throw Error(ErrorKind::device, "the worker process ended on opening {}: {}", device_id_, worker_->end());
    } catch (const Channel::TimedOut&) {
      throw Error(ErrorKind::device, "{} does not answer", device_id_);
    }
  }

  Outcome attempt(const Job& job, const Table& library, double timeout_seconds) {
    if (!worker_ || worker_->known_kernels.size() == kMostKernelsPerWorker) start();
    Message request{pack(job), library.kernels.front().name};
    if (worker_->known_kernels.insert(request.back()).second) {
      request.push_back(encode_table(library));
      for (const CodeObject& object : library.code_objects) request.push_back(object.bytes);
    }
    Outcome outcome;
    try {
      worker_->channel.send(request);
      const Message reply = worker_->channel.receive(timeout_seconds);
      outcome = {unpack<Status>(reply.at(0)), unpack<double>(reply.at(1)), reply.at(2)};
    } catch (const Channel::Closed&) {
      outcome = {Status::fault, 0, "it ended the worker process: " + worker_->end()};
    } catch (const Channel::TimedOut&) {
      outcome = {Status::hang, 0, fmt::format("it had not ended after {:.0f} s", timeout_seconds)};
    }
    if (!outcome.ok() && outcome.status != Status::wrong) worker_.reset();
    return outcome;
  }

  std::string device_id_;
  std::filesystem::path program_;
  DeviceInfo info_;
  std::optional<WorkerProcess> worker_;
};

}  // namespace

std::unique_ptr<Bench> open_bench(const std::string& device_id, const std::filesystem::path& program) {
  return std::make_unique<WorkerBench>(device_id, program);
}

}  // namespace gemmsmith
