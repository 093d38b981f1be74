// The proof is only as good as the emulator's eye: take a needed instruction out of a kernel, and it must object.

#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "tests/amdgpu/launcher.hpp"

namespace gemmsmith::test {
namespace {

std::string renamed(std::string text, const std::string& name, const std::string& new_name) {
  for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + new_name.size())) {
    text.replace(at, name.size(), new_name);
  }
  return text;
}

class Mutation : public testing::TestWithParam<std::string> {
 protected:
  Mutation() {
    // gfx1010 widens f16, and has no registers for a deeper step from one buffer.
    const int depth = GetParam() == "gfx1010" ? 8 : 16;
    take(*backend_->plan({problem_type(GetParam(), "f16:f32", "NN"), Tile{64, 64, depth}, Grid{2, 2}, 1}));
  }

  void take(const Kernel& kernel) {
    kernel_ = kernel;
    lines_.clear();
    std::istringstream text(backend_->emit(kernel_)->text);
    for (std::string line; std::getline(text, line);) lines_.push_back(line);
  }

  std::vector<std::size_t> lines_with(std::initializer_list<std::string_view> starts, bool in_loop) const {
    std::vector<std::size_t> found;
    bool inside = false;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
      const std::string_view line = lines_[index];
      inside = line.starts_with("  ; One K step") || (inside && !line.starts_with(".L"));
      for (const std::string_view start : starts) {
        if ((inside || !in_loop) && line.starts_with(fmt::format("  {}", start))) found.push_back(index);
      }
    }
    return found;
  }

  /// Those that match, in the part of the kernel that starts with the comment and ends with the next branch.
  std::vector<std::size_t> lines_after(const std::string& comment, const std::string& pattern) const {
    std::vector<std::size_t> found;
    std::size_t index = lines_with({comment}, false).at(0);
    for (const std::regex wanted(pattern); lines_[index].find("branch") == std::string::npos; ++index) {
      if (std::regex_search(lines_[index], wanted)) found.push_back(index);
    }
    EXPECT_FALSE(found.empty()) << pattern;
    return found;
  }

  /// Each mutant lacks one of the lines, or has the `pattern` in it replaced. Returns those that went unreported.
  std::vector<std::string> survivors(const std::vector<std::size_t>& removals, const std::string& pattern = ".+",
                                     const std::string& replacement = "") const {
    Table table{GetParam()};
    std::vector<Source> sources;
    std::vector<std::string> names;
    for (const std::size_t removed : removals) {
      std::string text;
      for (std::size_t index = 0; index < lines_.size(); ++index) {
        text += index == removed ? std::regex_replace(lines_[index], std::regex(pattern), replacement) : lines_[index];
        text += '\n';
      }
      Kernel& mutant = table.kernels.emplace_back(kernel_);
      mutant.name = names.emplace_back(fmt::format("mutant_{}", removed));
      mutant.helpers.clear();
      sources.push_back({mutant.name, renamed(text, kernel_.name, mutant.name)});
    }
    table.code_objects = {make_code_object(GetParam(), "hsaco", backend_->assemble(sources), names)};
    const Library library(open_device("emu:" + GetParam()), std::move(table));

    const int last_step = kernel_.predicates.rows_multiple_a * 3;
    TestCase test{packed_problem(kernel_.type, 67, 64, 5 * kernel_.tile.k + last_step), {2}, {-3}};
    if (kernel_.type.types.d == DataType::f32)
      test.problem.epilogue = {.bias = BiasMode::f32, .activation = Activation::gelu};
    std::vector<std::string> unreported;
    Launcher launcher(library, units_);
    // Each run has another order of workgroups, and so another reads the sums of the rest.
    const int runs = options_.split_k > 1 ? 3 : 1;
    for (std::size_t index = 0; index < removals.size(); ++index) {
      if (!launcher.verify({&library.table().kernels[index], options_}, test, runs, hook_).passed()) continue;
      unreported.push_back(fmt::format("line {}:{}", removals[index] + 1, lines_[removals[index]]));
    }
    return unreported;
  }

  std::unique_ptr<Backend> backend_ = make_backend(hardware_for(GetParam()));
  Kernel kernel_;
  std::vector<std::string> lines_;
  LaunchOptions options_;
  Launcher::Hook hook_;
  int units_ = 16;
};

TEST_P(Mutation, AHarmlessChangePasses) {
  EXPECT_EQ(survivors({lines_with({"; One K step"}, false).at(0)}).size(), 1U);
}

TEST_P(Mutation, EveryWaitOfTheLoopIsMissed) {
  const std::vector<std::size_t> waits = lines_with({"s_waitcnt ", "s_wait_loadcnt", "s_wait_dscnt"}, true);
  ASSERT_GE(waits.size(), 3U);
  EXPECT_EQ(survivors(waits), std::vector<std::string>{});
}

TEST_P(Mutation, EveryBarrierOfTheLoopIsMissed) {
  const std::vector<std::size_t> barriers = lines_with({"s_barrier"}, true);
  ASSERT_GE(barriers.size(), 2U);
  EXPECT_EQ(survivors(barriers), std::vector<std::string>{});
}

TEST_P(Mutation, EveryWaitOfAStreamingLoopAndItsBarrierAreMissed) {
  KernelRequest request{problem_type(GetParam(), "f16:f32", "TN"), Tile{16, 16, 128}, {}, 0};
  request.prefetch = 3;
  const Planned<Kernel> kernel = backend_->plan(request);
  if (!kernel) GTEST_SKIP() << kernel.error();
  take(*kernel);
  std::vector<std::size_t> lines = lines_with({"s_waitcnt ", "s_wait_loadcnt"}, true);
  ASSERT_GE(lines.size(), 3U);
  lines.push_back(lines_with({"s_barrier"}, false).at(0));
  EXPECT_EQ(survivors(lines), std::vector<std::string>{});
}

TEST_P(Mutation, EveryStepOfAHandOverIsMissed) {
  options_.split_k = 6;
  const std::string handing = "; A rare case of: Hand", adding = "; Add the slots";
  const std::string scope = " (glc|sc1|scope:SCOPE_DEV)";
  const std::vector<std::string> none;
  ASSERT_EQ(survivors(lines_with({adding}, false)).size(), 1U);

  EXPECT_EQ(survivors(lines_after(handing, "s_barrier|_atomic_")), none);
  const std::size_t wait_for_stores = lines_after(handing, R"(vmcnt\(0\)|vscnt|storecnt)").front();
  EXPECT_EQ(survivors({wait_for_stores}, R"(([( ])0)", "$011"), none);
  EXPECT_EQ(survivors(lines_after(adding, "buffer_load"), scope), none);
  // Where all units share an L2 cache, every store reaches it.
  if (backend_->hardware().dies > 1) {
    EXPECT_EQ(survivors(lines_after(handing, "buffer_store"), scope), none);
  }
}

// The emulator runs one workgroup at a time. On hardware, all may read the counter before any has arrived. Here each
// reads the same garbage from beside it, which comes to the same.
TEST_P(Mutation, AHandOverSurvivesAnOutdatedViewOfItsCounter) {
  options_.split_k = 6;
  hook_ = [&](Launch& launch, amdgpu::Arguments& arguments) {
    const int slot_bytes = amdgpu::kSlotHeaderBytes + std::get<amdgpu::Traits>(kernel_.traits).hand_over_bytes;
    const std::string garbage(std::size_t{launch.workgroups} * slot_bytes, 'g');
    open_device("emu:" + GetParam())->upload(arguments.workspace, garbage.data(), garbage.size());
  };
  const std::size_t reading = lines_after("; A rare case of: Hand", "buffer_load").front();
  EXPECT_EQ(survivors({reading}, "offen", "offen offset:8").size(), 1U);
}

TEST_P(Mutation, TheBarrierBetweenPersistentTilesIsMissed) {
  KernelRequest request{kernel_.type, Tile{64, 32, 16}, Grid{2, 2}, 1};
  request.persistent = true;
  take(*backend_->plan(request));
  kernel_.workgroups_per_unit = units_ = 1;
  ASSERT_EQ(survivors(lines_with({"; Go on to"}, false)).size(), 1U);
  EXPECT_EQ(survivors(lines_after("; Go on to", "s_barrier")), std::vector<std::string>{});
}

// The generator pads no more than its rules ask for, and the emulator has the same rules from its own reading.
TEST_P(Mutation, AllHazardPaddingIsMissed) {
  const std::size_t most = long_run() ? 1000 : 16;
  std::size_t mutants = 0;
  const auto find_padding = [&] {
    std::vector<std::size_t> padding =
        lines_with({"s_nop", "s_waitcnt_depctr", "s_wait_alu", "s_waitcnt_vscnt", "s_mov_b32 null"}, false);
    // A hand-over waits for its stores with the same instruction, and has a test of its own.
    if (!lines_with({"; A rare case of: Hand"}, false).empty())
      std::erase(padding, lines_after("; A rare case of: Hand", "s_barrier").front() - 1);
    return padding;
  };
  std::vector<Kernel> kernels{*backend_->plan({problem_type(GetParam(), "bf16", "TN"), Tile{64, 64}}),
                              backend_->fallback(problem_type(GetParam(), "f32", "NN"))};
  // Only some kernels need any on gfx906, and only some f64 ones on gfx90a.
  const Family family = backend_->hardware().family;
  const ProblemType seldom_padded = problem_type(GetParam(), family == Family::gcn5 ? "f16" : "f64", "TT");
  for (const Kernel& kernel : backend_->propose(seldom_padded, Breadth::search)) {
    if ((family != Family::gcn5 && family != Family::cdna2) || kernels.size() > 2) break;
    take(kernel);
    if (!find_padding().empty()) kernels.push_back(kernel);
  }
  for (const Kernel& kernel : kernels) {
    take(kernel);
    const std::vector<std::size_t> padding = find_padding();
    std::vector<std::size_t> sample;
    for (std::size_t index = 0; index < padding.size(); index += padding.size() / most + 1)
      sample.push_back(padding[index]);
    mutants += sample.size();
    if (sample.empty()) continue;
    EXPECT_EQ(survivors(sample), std::vector<std::string>{}) << kernel_.name;
  }
  // gfx10.3 interlocks everything that a 32-lane kernel does.
  EXPECT_EQ(mutants == 0, family == Family::rdna2);
}

INSTANTIATE_TEST_SUITE_P(Family, Mutation, testing::ValuesIn(kFamilies), arch_name());

}  // namespace
}  // namespace gemmsmith::test
