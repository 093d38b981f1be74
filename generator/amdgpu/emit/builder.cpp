#include "generator/amdgpu/emit/builder.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>
#include <utility>

namespace gemmsmith::amdgpu {
namespace {

/// Constants that cost no literal.
bool is_inline(std::int32_t constant) {
  const float size = std::abs(std::bit_cast<float>(constant));
  return (constant >= -16 && constant <= 64) || size == 0.5F || size == 1 || size == 2 || size == 4;
}

bool is_literal(const Operand& operand) { return !operand.is_reg() && !is_inline(operand.constant); }

/// The same sum from the fewest digits.
std::vector<Digit> joined(std::vector<Digit> digits) {
  std::erase_if(digits, [](const Digit& digit) { return digit.bits == 0; });
  std::ranges::stable_sort(digits, {}, &Digit::shift);
  std::vector<Digit> fewest;
  for (const Digit& digit : digits) {
    Digit* last = fewest.empty() ? nullptr : &fewest.back();
    if (last != nullptr && digit.shift == last->shift + last->bits && digit.stride == last->stride * last->size()) {
      last->bits += digit.bits;
    } else {
      fewest.push_back(digit);
    }
  }
  return fewest;
}

}  // namespace

Builder::Builder(const Target& target, const MatrixInstruction* matrix_instruction)
    : program_{&target, matrix_instruction} {
  argument_address_ = fixed(File::sgpr, 2, 0);
  thread_ = fixed(File::vgpr, 1, 0);
  workgroup_ = target.has_workgroup_in_ttmp ? copy(File::sgpr, kTtmp9) : fixed(File::sgpr, 1, target.user_sgprs);
  program_.argument_address = named("argument block", argument_address_);
  named("thread", thread_);
  named("workgroup", workgroup_);
}

Program Builder::finish() {
  emit(Op::s_endpgm);
  append(std::move(out_of_line_));
  return std::move(program_);
}

Reg Builder::tuple(File file, int count) {
  program_.tuples.push_back({file, count});
  return {file, static_cast<int>(program_.tuples.size()) - 1, 0, count};
}

Reg Builder::fixed(File file, int count, int at) {
  const Reg reg = tuple(file, count);
  program_.tuples.back().fixed_at = at;
  return reg;
}

void Builder::legalise(Instruction& instruction) {
  const OpInfo& info = instruction.info();
  const std::span<Operand> sources = instruction.operands().subspan(info.results);
  const auto move_to = [&](File file, Operand& source) { source.reg = copy(file, source); };
  if (info.unit == Unit::scalar && std::ranges::count_if(sources, is_literal) > 1) move_to(File::sgpr, sources[0]);
  if (!target().has_unified_registers && info.unit != Unit::none && info.unit != Unit::matrix &&
      instruction.op != Op::v_accvgpr_read_b32) {
    // A file of AccVGPRs that stands apart is read only by those two, and written only from VGPRs.
    for (Operand& source : sources) {
      const bool is_scalar = source.is(File::sgpr) || is_literal(source);
      if (source.is(File::agpr) || (is_scalar && instruction.op == Op::v_accvgpr_write_b32))
        move_to(File::vgpr, source);
    }
  }
  if (info.unit != Unit::vector) return;

  const bool is_short = info.has(kShort) && std::ranges::none_of(sources, &Operand::negated) &&
                        (sources.size() == 1 || sources[1].is(File::vgpr));
  int scalars_left = info.has(kOneScalar) ? 1 : target().constant_bus_limit;
  bool literal_left = target().has_literals_in_long_encodings || is_short;
  // Backwards, because a lane mask comes last and has to stay scalar.
  for (Operand& source : sources | std::views::reverse) {
    if (!source.is(File::sgpr) && !is_literal(source)) continue;
    if (scalars_left-- <= 0) {
      move_to(File::vgpr, source);
    } else if (is_literal(source) && !std::exchange(literal_left, false)) {
      move_to(File::sgpr, source);
    }
  }
}

Instruction& Builder::emit(Op op, std::initializer_list<Operand> operands) {
  Instruction instruction{op, static_cast<int>(operands.size())};
  std::ranges::copy(operands, instruction.slots.begin());
  legalise(instruction);
  instruction.masked = scope_.tuples_before_mask >= 0;
  instruction.merges = std::ranges::any_of(instruction.results(), [&](const Operand& result) {
    return result.is(File::vgpr) && result.reg.tuple < scope_.tuples_before_mask;
  });
  return scope_.code->emplace_back(std::move(instruction));
}

Reg Builder::operator()(Op op, std::initializer_list<Operand> sources) {
  const OpInfo& info = op_info(op);
  const bool is_scalar = info.unit == Unit::scalar || op == Op::v_readfirstlane_b32;
  const Reg result = info.has(kMakesMask | kOnMasks)
                         ? lane_mask()
                         : tuple(is_scalar ? File::sgpr : File::vgpr, info.has(kWide) ? 2 : 1);
  const Operand* source = sources.begin();
  switch (sources.size()) {
    case 1: emit(op, {result, source[0]}); break;
    case 2: emit(op, {result, source[0], source[1]}); break;
    default: emit(op, {result, source[0], source[1], source[2]});
  }
  return result;
}

Instruction& Builder::memory(Op op, std::initializer_list<Operand> operands, int bytes, int offset) {
  Instruction& instruction = emit(op, operands);
  instruction.bytes = bytes;
  instruction.immediate = offset;
  return instruction;
}

void Builder::comment(std::string text) { emit(Op::comment).text = phase_ = std::move(text); }

Reg Builder::named(std::string name, Reg reg) {
  program_.names.push_back({reg, std::move(name)});
  return reg;
}

int Builder::new_label(std::string_view purpose) {
  program_.labels.push_back(purpose);
  return static_cast<int>(program_.labels.size()) - 1;
}

void Builder::move(Reg to, Operand from) {
  constexpr Op kMoves[] = {Op::s_mov_b32, Op::v_mov_b32, Op::v_accvgpr_write_b32, Op::s_mov_b32};
  const Op op = from.is(File::agpr) ? Op::v_accvgpr_read_b32 : kMoves[static_cast<int>(to.file)];
  for (int index = 0; index < to.count; ++index) {
    emit(op, {to[index], from.is_reg() ? Operand(from.reg[index]) : from.constant});
  }
}

Reg Builder::copy(File file, Operand from) {
  const Reg to = tuple(file, std::max(from.reg.count, 1));
  move(to, from);
  return to;
}

Reg Builder::select(const Condition& condition, Operand if_true, Operand if_false) {
  test(condition);
  return (*this)(Op::s_cselect_b32, {if_true, if_false});
}

Reg Builder::constant(unsigned value) {
  if (!constants_.contains(value)) hoist([&] { constants_[value] = copy(File::sgpr, value); });
  return constants_[value];
}

Reg Builder::evaluate(const Layout& layout) {
  Builder& b = *this;
  Reg sum;
  for (const Digit& digit : joined(layout.digits)) {
    const Reg value = b(Op::v_bfe_u32, {thread_, digit.shift, digit.bits});
    if (sum.count == 0) {
      sum = digit.stride == 1 ? value : b(Op::v_mul_u32_u24, {digit.stride, value});
    } else if (digit.stride == lowest_bit(digit.stride) && digit.stride > 0) {
      sum = b(Op::v_lshl_add_u32, {value, log2_of(digit.stride), sum});
    } else {
      sum = b(Op::v_mad_u32_u24, {value, digit.stride, sum});
    }
  }
  return sum.count > 0 ? swizzled(sum, layout.swizzle) : copy(File::vgpr, 0);
}

Reg Builder::swizzled(Reg offset, const Swizzle& swizzle) {
  if (swizzle.bits == 0) return offset;
  Builder& b = *this;
  const Reg key = b(Op::v_bfe_u32, {offset, swizzle.from, swizzle.bits});
  return b(Op::v_xor_b32, {offset, b(Op::v_lshlrev_b32, {swizzle.to, key})});
}

Reg Builder::buffer_descriptor(Reg address) {
  constexpr unsigned kAddressBits = 0xffff;  // the rest of word 1 would be a stride
  const Reg words = sgpr(4);
  move(words[0], address[0]);
  emit(Op::s_and_b32, {words[1], address[1], kAddressBits});
  move(words[3], target().buffer_format);
  return words;
}

Reg Builder::scalar_product(Operand factor, Operand wide_or_narrow) {
  const bool is_wide = wide_or_narrow.reg.count == 2;
  const Operand low = is_wide ? wide_or_narrow.reg[0] : wide_or_narrow;
  const Reg product = sgpr(2);
  emit(Op::s_mul_i32, {product[0], factor, low});
  emit(Op::s_mul_hi_u32, {product[1], factor, low});
  if (is_wide) emit(Op::s_add_u32, {product[1], product[1], (*this)(Op::s_mul_i32, {factor, wide_or_narrow.reg[1]})});
  return product;
}

void Builder::scalar_add(Reg sum, Reg left, Operand wide_or_narrow) {
  const bool is_wide = wide_or_narrow.reg.count == 2;
  emit(Op::s_add_u32, {sum[0], left[0], is_wide ? wide_or_narrow.reg[0] : wide_or_narrow});
  emit(Op::s_addc_u32, {sum[1], left[1], is_wide ? Operand(wide_or_narrow.reg[1]) : 0});
}

Reg Builder::vector_multiply_add(Operand factor, Operand other_factor, Operand wide_addend) {
  const Reg sum = vgpr(2);
  emit(Op::v_mad_u64_u32, {sum, target().has_null_register ? kNull : lane_mask(), factor, other_factor, wide_addend});
  return sum;
}

Reg Builder::vector_add(Reg wide, Reg wide_vector) {
  Builder& b = *this;
  const Reg sum = vgpr(2);
  emit(Op::v_add_u32, {sum[0], wide[0], wide_vector[0]});
  const Reg carry = b(Op::v_cndmask_b32, {0, 1, b(Op::v_cmp_lt_u32, {sum[0], wide_vector[0]})});
  emit(Op::v_add3_u32, {sum[1], wide[1], wide_vector[1], carry});
  return sum;
}

void Builder::when(const Condition& condition, const Body& then, const Body& otherwise) {
  const int skip = new_label(otherwise ? "else" : "endif");
  test(condition);
  branch(Op::s_cbranch_scc0, skip);
  then();
  if (!otherwise) return place(skip);
  const int end = new_label("endif");
  branch(Op::s_branch, end);
  place(skip);
  otherwise();
  place(end);
}

void Builder::rarely(const Condition& condition, const Body& body, std::optional<int> resume) {
  const int start = new_label("rare");
  const int back = resume ? *resume : new_label("resume");
  const std::string phase = phase_;
  Code code = capture([&] {
    emit(Op::comment).text = "A rare case of: " + phase;
    place(start);
    body();
    branch(Op::s_branch, back);
  });
  phase_ = phase;
  std::ranges::move(code, std::back_inserter(out_of_line_));
  test(condition);
  branch(Op::s_cbranch_scc1, start);
  if (!resume) place(back);
}

void Builder::optionally(const Condition& condition, const Body& body) {
  const int first_new = static_cast<int>(program_.tuples.size());
  Code code = capture([&] { rarely(condition, body); });
  for (int index = first_new; index < std::ssize(program_.tuples); ++index)
    emit(Op::declare, {Reg{program_.tuples[index].file, index, 0, program_.tuples[index].count}});
  append(std::move(code));
}

void Builder::choose(Reg index, int count, const std::function<void(int)>& body) {
  const int end = new_label("end_cases");
  const std::function<void(int, int)> among = [&](int first, int last) {
    if (first == last) {
      body(first);
      if (last + 1 < count) branch(Op::s_branch, end);
      return;
    }
    const int middle = (first + last) / 2;
    const int upper = new_label("higher_cases");
    test(above(index, middle));
    branch(Op::s_cbranch_scc1, upper);
    among(first, middle);
    place(upper);
    among(middle + 1, last);
  };
  among(0, count - 1);
  place(end);
}

void Builder::repeat(const std::function<Condition()>& body) {
  const int top = new_label("loop");
  place(top);
  test(body());
  branch(Op::s_cbranch_scc1, top);
}

void Builder::count_down(Reg counter, int unroll, const std::function<void(int)>& step) {
  const int top = new_label("k_loop");
  const int end = new_label("k_loop_end");
  place(top);
  for (int copy = 0; copy < unroll; ++copy) {
    step(copy);
    emit(Op::s_sub_u32, {counter, counter, 1});  // borrows after the last
    if (copy + 1 < unroll) branch(Op::s_cbranch_scc1, end);
  }
  branch(Op::s_cbranch_scc0, top);
  place(end);
}

void Builder::within(Scope scope, const Body& body) {
  const Scope outer = std::exchange(scope_, scope);
  body();
  scope_ = outer;
}

void Builder::masked(Reg mask, const Body& body) {
  const Reg all = (*this)(Op::s_and_saveexec, {mask});
  within({scope_.code, static_cast<int>(program_.tuples.size())}, [&] {
    body();
    emit(Op::s_mov, {kExec, all});
  });
}

Code Builder::capture(const Body& body) {
  Code code;
  within({&code, scope_.tuples_before_mask}, body);
  return code;
}

void Builder::hoist(const Body& body) { within({&program_.code}, body); }

void Builder::append(Code code) { std::ranges::move(code, std::back_inserter(*scope_.code)); }

}  // namespace gemmsmith::amdgpu
