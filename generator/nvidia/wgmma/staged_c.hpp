#pragma once

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/wgmma/main_loop.hpp"

// A 16-bit C follows its tile's last K step through the ring of stages, so it is there when the last products end.
// A stage holds some subtiles in order, each with one slot's worth for every consumer.

namespace gemmsmith::ptx {

bool can_stage_c(const WgmmaBlock& block);

/// Of a C or an aux that passes through shared memory: one of the kernel's own 16-bit outputs.
TypeArgument staged_type(const FusedEpilogue& epilogue);

/// For the loader. It asks L2 for one subtile in each of a tile's last steps, so that memory sees no burst.
void prefetch_staged_c(const WgmmaBlock& block, const WorkItem& item, const Value& steps_left);
void load_staged_c(const WgmmaBlock& block, const WorkItem& item, const Value& c_step, const Value& stage);

/// For a consumer: hands `take` the element of C for each accumulator, and frees the stages.
void read_staged_c(const WgmmaBlock& block, const WgmmaMainLoop& main_loop, DataType type, const Sink<Value>& take);

}  // namespace gemmsmith::ptx
