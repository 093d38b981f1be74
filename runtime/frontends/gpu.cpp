#include "runtime/frontends/gpu.hpp"

#include "logic/base/error.hpp"
#include "logic/gemm/settings.hpp"
#include "runtime/frontends/vendor_speed.hpp"
#include "runtime/library/installation.hpp"

namespace gemmsmith::blas {
namespace {

constexpr std::size_t kScratchBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxScratchStreams = 16;
/// hipStreamPerThread and cudaStreamPerThread: one value, but another stream in each thread.
constexpr std::uintptr_t kPerThreadStream = 2;

std::uint64_t hash_of(const Problem& problem) {
  const std::uint64_t sizes = mix_hash(mix_hash(0, problem.m << 32 ^ problem.n), problem.k << 32 ^ problem.batch);
  const int kind = static_cast<int>(problem.type.types.a) << 2 | int{problem.type.trans_a} << 1 | problem.type.trans_b;
  return mix_hash(mix_hash(sizes, problem.a.ld << 32 ^ problem.b.ld), problem.d.ld << 16 ^ kind);
}

/// It names no size, so that the statistics have few rows.
Reason no_kernel_for(Problem problem) {
  std::string text = fmt::format("no kernel computes {}", to_string(problem.type));
  problem.reads_c = false;  // every type has a kernel that does
  for (const std::string& setting : describe_settings(problem)) text += ", " + setting;
  return lasting(text);
}

}  // namespace

Gpu::Gpu(const std::shared_ptr<Device>& device) : catalog_(device, default_library_folder()), reset_watch_(*device) {}

OrReason<Choice> Gpu::choose_uncached(const Request& request) const try {
  const Problem& problem = request.problem;
  check(problem);
  const Library& library = catalog_.library_for(problem);
  const Choice choice = request.allows_split_k ? catalog_.select(problem, request.workspace_limit)
                                               : library.selector().select_unsplit(problem, request.workspace_limit);
  if (const std::optional<Reason> reason = why_the_vendor_is_faster(problem, choice)) return Decline(*reason);
  library.load(*choice.solution.kernel);
  return choice;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::bad_input) return Decline("a size or leading dimension is invalid or too large");
  return Decline(error.kind() == ErrorKind::unsupported ? no_kernel_for(request.problem) : reason_for(error));
}

OrReason<Choice> Gpu::choose(const Request& request) {
  const std::uint64_t hash = hash_of(request.problem);
  if (const std::optional<OrReason<Choice>> cached = choices_.find(request, hash)) return *cached;
  const OrReason<Choice> choice = choose_uncached(request);
  choices_.insert(request, hash, choice);
  return choice;
}

Gpu::Scratch* Gpu::scratch_for(Stream stream) {
  // A graph may be replayed on any stream, beside later calls on this one.
  if (reinterpret_cast<std::uintptr_t>(stream) == kPerThreadStream || device().may_be_capturing(stream)) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (!scratch_.contains(stream) && scratch_.size() == kMaxScratchStreams) return nullptr;
  Scratch& scratch = scratch_[stream];
  try {
    if (scratch.memory.bytes() == 0) scratch.memory = DeviceBuffer(device(), kScratchBytes);
  } catch (const Error&) {
    return nullptr;  // the program has taken all the memory
  }
  return &scratch;
}

Outcome Gpu::launch(const Choice& choice, const KernelCall& call, const Gemm& gemm) const try {
  if (gemm.events.start != nullptr) device().record(gemm.events.start, gemm.stream);
  catalog_.run(choice.solution, call.problem, call.operands, gemm.stream);
  if (gemm.events.stop != nullptr) device().record(gemm.events.stop, gemm.stream);
  return {};
} catch (const Error& error) {
  const bool can_start_again = !call.problem.reads_c || call.operands.c != call.operands.d;
  return {can_start_again ? Verdict::declined : Verdict::failed, reason_for(error)};
}

Outcome Gpu::run(const Gemm& gemm) {
  OrReason<KernelCall> call = to_kernel_call(gemm, device().info().hardware);
  if (!call) return {Verdict::declined, call.error()};
  const Workspace workspace = gemm.workspace ? gemm.workspace->aligned() : Workspace{0, kScratchBytes};
  call->operands.workspace = workspace.address;

  OrReason<Choice> choice = choose({call->problem, workspace.bytes, gemm.allows_split_k});
  std::unique_lock<std::mutex> lock;
  if (choice && choice->workspace_bytes != 0 && !gemm.workspace) {
    if (Scratch* scratch = scratch_for(gemm.stream)) {
      lock = std::unique_lock(scratch->in_use);
      call->operands.workspace = scratch->memory.address();
    } else {
      choice = choose({call->problem, 0, gemm.allows_split_k});
    }
  }
  return choice ? launch(*choice, *call, gemm) : Outcome{Verdict::declined, choice.error()};
}

bool Gpu::can_run(const Gemm& gemm) {
  const OrReason<KernelCall> call = to_kernel_call(gemm, device().info().hardware);
  return call && choose({call->problem, 0, gemm.allows_split_k});
}

}  // namespace gemmsmith::blas
