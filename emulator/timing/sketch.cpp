#include "emulator/timing/sketch.hpp"

#include <cstring>
#include <ranges>

#include "emulator/isa/addressing.hpp"

namespace gemmsmith::emu::timing {
namespace {

using Direction = Transfer::Direction;

/// Waves take short turns, so that their accesses reach the caches in about the order that they would on hardware.
constexpr int kInstructionsPerTurn = 48;
constexpr int kMostPolls = 4096;
constexpr uint64_t kMostInstructions = uint64_t{1} << 27;

template <size_t kRanges>
SmallList<Instruction::Touch, 9> touches_of(const SmallList<RegisterRange, kRanges>& ranges) {
  std::array<u64, reg::kCount / 64> masks{};
  for (const RegisterRange range : ranges) for_each_word(range, [&](int word, u64 mask) { masks.at(word) |= mask; });
  SmallList<Instruction::Touch, 9> touches;
  for (size_t word = 0; word < masks.size(); ++word) {
    if (masks.at(word) != 0) touches.push_back({masks.at(word), static_cast<u8>(word)});
  }
  return touches;
}

}  // namespace

bool Sketch::SketchedWave::knows(const Touches& touches) const {
  u64 found = 0;
  for (const Instruction::Touch& touch : touches) found |= unknown[touch.word] & touch.mask;
  return found == 0;
}

bool Sketch::SketchedWave::knows(RegisterRange range) const {
  u64 found = 0;
  for_each_word(range, [&](int word, u64 mask) { found |= unknown[word] & mask; });
  return found == 0;
}

void Sketch::SketchedWave::mark(const Touches& touches, bool is_known) {
  for (const Instruction::Touch& touch : touches)
    unknown[touch.word] = is_known ? unknown[touch.word] & ~touch.mask : unknown[touch.word] | touch.mask;
}

void Sketch::SketchedWave::mark(RegisterRange range, bool is_known) {
  for_each_word(range,
                [&](int word, u64 mask) { unknown[word] = is_known ? unknown[word] & ~mask : unknown[word] | mask; });
}

Sketch::Sketch(const Dispatch& dispatch, const DeviceMemory& memory, Needs needs) : needs_(needs) {
  group_.attach(dispatch, memory);
  for (const Instruction& instruction : dispatch.program().instructions()) {
    const auto is_exec = [](RegisterRange range) { return range.overlaps({reg::kExec, 2}); };
    footprints_.push_back({touches_of(instruction.reads), touches_of(instruction.writes),
                           instruction.unit == Unit::branch || std::ranges::any_of(instruction.writes, is_exec),
                           instruction.mnemonic().ends_with("_u64_u32")});
  }
  const int count = dispatch.program().kernel().descriptor.waves_for(dispatch.launch().workgroup_size());
  for (int index = 0; index < count; ++index) waves_.push_back({std::make_unique<Wave>(group_), index});
}

Sketch::~Sketch() {
  for (const OverwrittenWord& word : overwritten_ | std::views::reverse)
    std::memcpy(word.place, word.old.data(), word.bytes);
}

bool Sketch::run(uint64_t workgroup, uint64_t most_instructions, TraceRecorder& recorder) {
  recorder_ = &recorder;
  group_.index = workgroup;
  group_.lds.start_workgroup(group_.dispatch->lds_bytes(), group_.dispatch->program().enforcement());
  known_lds_words_.clear();
  polls_ = 0;
  for (SketchedWave& sketched : waves_) {
    sketched.wave->start(sketched.index);
    sketched.wave->poison().define({0, reg::kCount});
    sketched.unknown = {};
  }

  const auto has_ended = [](const SketchedWave& sketched) { return sketched.wave->has_ended(); };
  const auto is_held = [&](const SketchedWave& sketched) {
    return has_ended(sketched) || sketched.wave->is_at_barrier();
  };
  while (!std::ranges::all_of(waves_, has_ended)) {
    if (recorder.record().instructions >= most_instructions) return false;
    const bool have_met = std::ranges::all_of(waves_, is_held);
    for (SketchedWave& sketched : waves_) {
      if (have_met && !has_ended(sketched)) sketched.wave->leave_barrier();
      try {
        if (recorder.record().instructions > kMostInstructions) fail("the workgroup runs too long to be modelled");
        take_turn(sketched);
      } catch (const Fault& fault) {
        throw Fault(fault.kind(), fmt::format("{}, workgroup {}, wave {}: {}",
                                              group_.dispatch->program().locate(sketched.wave->current()), workgroup,
                                              sketched.index, fault.what()));
      }
    }
  }
  return true;
}

void Sketch::take_turn(SketchedWave& sketched) {
  Wave& wave = *sketched.wave;
  const Instruction* first = wave.program().instructions().data();
  for (int left = kInstructionsPerTurn; left > 0 && !wave.has_ended() && !wave.is_at_barrier(); --left) {
    const Instruction& instruction = wave.fetch();
    const Footprint& footprint = footprints_[static_cast<size_t>(&instruction - first)];
    switch (instruction.unit) {
      case Unit::vector_memory: access_memory(sketched, instruction, footprint); continue;
      case Unit::lds: access_lds(sketched, instruction, footprint); continue;
      case Unit::scalar_memory: access_scalar_memory(sketched, instruction, footprint); break;
      case Unit::matrix: sketched.mark(footprint.writes, needs_.data); break;
      case Unit::wait: break;
      default: compute(sketched, instruction, footprint);
    }
    recorder_->executed(instruction, sketched.index);
  }
}

void Sketch::compute(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint) {
  const bool is_known = sketched.knows(footprint.reads);
  if (!is_known && footprint.steers) ask_for(&Needs::data);
  if (!is_known && footprint.has_low_word && knows_low_words(sketched, instruction)) {
    instruction.execute(*sketched.wave, instruction);
    sketched.mark(footprint.writes, false);
    return sketched.mark({instruction.result.registers.first, 1}, true);
  }
  const auto* operation = is_known ? nullptr : std::get_if<LaneOperation>(&instruction.detail);
  if (operation == nullptr || operation->partner == nullptr) {
    if (is_known) instruction.execute(*sketched.wave, instruction);
    return sketched.mark(footprint.writes, is_known);
  }
  // Compilers pair a step of an address with a step of the data.
  const auto knows_sources = [&](const Instruction& half) {
    return std::ranges::all_of(half.sources, [&](const Operand& source) { return sketched.knows(source.registers); });
  };
  const bool knows_first = knows_sources(instruction);
  const bool knows_second = knows_sources(*operation->partner);
  if (knows_first || knows_second) instruction.execute(*sketched.wave, instruction);
  sketched.mark(instruction.result.registers, knows_first);
  sketched.mark(operation->partner->result.registers, knows_second);
}

bool Sketch::knows_low_words(const SketchedWave& sketched, const Instruction& instruction) {
  return std::ranges::all_of(instruction.sources, [&](const Operand& source) {
    return sketched.knows({source.registers.first, std::min<u16>(source.registers.count, 1)});
  });
}

void Sketch::access_lds(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint) {
  Wave& wave = *sketched.wave;
  const Transfer& transfer = instruction.as<Transfer>();
  bool is_known = sketched.knows(footprint.reads);
  std::array<LdsAccess, 2> accesses;
  size_t count = 0;
  if (!transfer.only_permutes) {
    if (!is_known && !sketched.knows(instruction.sources[0].registers)) ask_for(&Needs::data);
    const bool is_store = transfer.direction == Direction::store;
    if (recorder_->keeps_trace() || !known_lds_words_.empty() || (is_store && is_known))
      count = transfer.two_addresses ? 2 : 1;
    is_known &= count != 0;
    for (size_t index = 0; index < count; ++index) {
      locate_in_lds(wave, instruction, index, accesses.at(index));
      if (is_store) mark_lds(accesses.at(index), is_known);
      if (!is_store) is_known &= knows_lds(accesses.at(index));
    }
  }
  is_known |= needs_.data;
  if (is_known) instruction.execute(wave, instruction);
  sketched.mark(footprint.writes, is_known);
  recorder_->executed({instruction, group_.index, sketched.index, 0, std::span(accesses).first(count), nullptr});
}

void Sketch::mark_lds(const LdsAccess& access, bool is_known) {
  if (needs_.data || (!is_known && known_lds_words_.empty())) return;
  known_lds_words_.resize(group_.dispatch->lds_bytes() / 4);
  for_each_bit(access.lanes, [&](int lane) {
    const size_t end = std::min<size_t>((access.addresses[lane] + access.bytes + 3) / 4, known_lds_words_.size());
    for (size_t word = access.addresses[lane] / 4; word < end; ++word) known_lds_words_[word] = is_known;
  });
}

bool Sketch::knows_lds(const LdsAccess& access) const {
  for (u64 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const size_t word = access.addresses[std::countr_zero(lanes)] / 4;
    if (word >= known_lds_words_.size() || !known_lds_words_[word]) return false;
  }
  return true;
}

void Sketch::access_memory(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint) {
  Wave& wave = *sketched.wave;
  const Transfer& transfer = instruction.as<Transfer>();
  if (transfer.direction == Direction::none) return recorder_->executed(instruction, sketched.index);
  const bool knows_inputs = sketched.knows(footprint.reads);
  for (const MemorySource source : {kVectorAddress, kScalarBase, kScalarOffset}) {
    if (!knows_inputs && !sketched.knows(instruction.sources.at(source).registers)) ask_for(&Needs::data);
  }
  RangeCheck check;
  const GlobalAccess& access = locate(wave, instruction, check);
  for_each_bit(check.irregular_lanes, [&](int lane) {
    if (check.certain_bytes(lane, access.bytes) == 0) group_.global_access.lanes &= ~(u64{1} << lane);
  });
  if (group_.is_scratch(access)) return access_scratch(sketched, instruction, footprint);
  LdsAccess destination;
  const bool to_lds = transfer.direction == Direction::load_to_lds;
  if (to_lds) {
    locate_lds_destination(wave, instruction, destination);
    mark_lds(destination, false);
  }
  recorder_->executed({instruction, group_.index, sketched.index, 0, {&destination, to_lds ? 1U : 0U}, &access});

  const bool is_control = !to_lds && access.has_one_address();
  bool is_real = is_control || needs_.data;
  if (access.is_write) {
    const bool returns_value = instruction.result.is_register();
    if (returns_value && access.lanes != 0 && !needs_.cooperation) ask_for(&Needs::cooperation);
    is_real = knows_inputs && (returns_value || (is_control && needs_.cooperation));
    if (is_real) for_each_bit(access.lanes, [&](int lane) { prepare_to_write(access.addresses[lane], access.bytes); });
  }
  polls_ = is_control ? polls_ : 0;
  if (is_control && transfer.device_scope) count_poll();
  if (is_real) instruction.execute(wave, instruction);
  sketched.mark(footprint.writes, is_real || needs_.data);
}

void Sketch::access_scratch(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint) {
  // Spilled registers may hold addresses, so all are kept.
  instruction.execute(*sketched.wave, instruction);
  sketched.mark(footprint.writes, true);
  // Hardware interleaves the lanes' words, where the emulator keeps each lane's together.
  GlobalAccess& access = group_.global_access;
  const u64 first =
      (access.addresses[std::countr_zero(access.lanes)] - reinterpret_cast<u64>(group_.scratch.data())) * kMaxLanes;
  for_each_bit(access.lanes, [&](int lane) { access.addresses[lane] = first + u64{access.bytes} * lane; });
  recorder_->executed({instruction, group_.index, sketched.index, 0, {}, &access});
}

void Sketch::access_scalar_memory(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint) {
  const Transfer& transfer = instruction.as<Transfer>();
  if (!sketched.knows(footprint.reads)) ask_for(&Needs::data);
  if (transfer.device_scope) count_poll();
  if (transfer.direction != Direction::load) {
    if (!needs_.cooperation) ask_for(&Needs::cooperation);
    prepare_to_write(scalar_address(*sketched.wave, instruction), transfer.bytes);
  }
  instruction.execute(*sketched.wave, instruction);
  sketched.wave->poison().define(instruction.result.registers);
  sketched.mark(footprint.writes, true);
}

void Sketch::prepare_to_write(u64 address, u32 bytes) {
  OverwrittenWord word{group_.memory.resolve(address, bytes, true, 0), bytes};
  std::memcpy(word.old.data(), word.place, bytes);
  overwritten_.push_back(word);
}

void Sketch::count_poll() {
  if (++polls_ < kMostPolls) return;
  if (!needs_.cooperation) ask_for(&Needs::cooperation);
  if (!needs_.reverse_order) ask_for(&Needs::reverse_order);
  fail("the workgroup waits for another that has not run, whether they are taken in rising or in falling order");
}

void Sketch::ask_for(bool Needs::* need) const {
  GreaterNeeds greater{needs_, recorder_->record().instructions};
  greater.needs.*need = true;
  throw greater;
}

}  // namespace gemmsmith::emu::timing
