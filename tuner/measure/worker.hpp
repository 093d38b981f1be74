#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "tuner/measure/bench.hpp"

// Kernels run in a worker process, because a fault ruins a process's hold on its GPU and a hang can only be killed.
//
// The worker first sends {error kind, message} if it cannot open the device, else {Hardware, arch, id, name, emulated}.
// It then answers each {Job, kernel name, [table, code objects...]} with {status, seconds, detail}.

namespace gemmsmith {

/// The first argument that makes the command a worker. The second names the device.
inline constexpr std::string_view kWorkerArgument = "--internal-worker";
inline constexpr int kWorkerDescriptor = 3;

/// The worker's side: serves jobs until its parent goes. Returns the exit status.
int serve_jobs(const std::string& device_id);

/// The parent's side. It starts `program` as a worker, and again after each failure.
std::unique_ptr<Bench> open_bench(const std::string& device_id,
                                  const std::filesystem::path& program = "/proc/self/exe");

}  // namespace gemmsmith
