#pragma once

#include <string_view>

namespace gemmsmith::config::tensile {

/// Solution parameters of Tensile and TensileLite that change how a kernel works, but not its tile or its result.
// clang-format off
inline constexpr std::string_view kSupersededParameters[] = {
    "1LDSBuffer", "ActivationAlt", "ActivationFuncCall", "ActivationFused", "AggressivePerfMode",
    "AssertAIGreaterThanEqual", "AssertAILessThanEqual", "AssertAlphaValue", "AssertBetaValue", "AssertCEqualsD",
    "AssertFree0ElementMultiple", "AssertFree1ElementMultiple", "AssertMinApproxSize", "AssertSizeEqual",
    "AssertSizeGreaterThan", "AssertSizeLessThan", "AssertSizeMultiple", "AssertStrideAEqual", "AssertStrideBEqual",
    "AssertStrideCEqual", "AssertStrideDEqual", "AssertSummationElementMultiple", "AtomicAddC", "BufferLoad",
    "BufferStore", "CheckDimOverflow", "CheckTensorDimAsserts", "ClusterLocalRead", "ConvertAfterDS", "DebugStreamK",
    "DelayRemainingArguments", "DepthULdsDivisor", "DirectToLds", "DirectToLdsA", "DirectToLdsB", "DirectToVgpr",
    "DirectToVgprA", "DirectToVgprB", "DirectToVgprSparseMetadata", "DisableAtomicFail", "DisableKernelPieces",
    "DisableVgprOverlapping", "EdgeType", "ExpandPointerSwap", "ExtraLatencyForLR", "ExtraMiLatencyLeft",
    "ForceDisableShadowInit", "ForceStoreSC1", "FractionalLoad", "GlobalLoadVectorWidthA", "GlobalLoadVectorWidthB",
    "GlobalRead2A", "GlobalRead2B", "GlobalReadCoalesceGroupA", "GlobalReadCoalesceGroupB", "GlobalReadCoalesceVectorA",
    "GlobalReadCoalesceVectorB", "GlobalReadPerMfma", "GlobalReadVectorWidth", "GlobalReadVectorWidthA",
    "GlobalReadVectorWidthB", "GlobalSplitUAlgorithm", "GlobalSplitUAtomicAdd", "GlobalSplitUCoalesced",
    "GlobalSplitUSummationAssignmentRoundRobin", "GlobalSplitUWorkGroupMappingRoundRobin", "GlobalWriteVectorWidth",
    "GroupLoadStore", "ISA", "InnerUnroll", "InterleaveAlpha", "KernelLanguage", "LdcEqualsLdd", "LdsBlockSizePerPad",
    "LdsBlockSizePerPadA", "LdsBlockSizePerPadB", "LdsBlockSizePerPadMetadata", "LdsPad", "LdsPadA", "LdsPadB",
    "LdsPadMetadata", "LocalDotLayout", "LocalRead2A", "LocalRead2B", "LocalReadVectorWidth", "LocalReadVectorWidthA",
    "LocalReadVectorWidthB", "LocalWrite2A", "LocalWrite2B", "LocalWritePerMfma", "LoopDoWhile", "LoopTail",
    "MACInstruction", "MIArchVgpr", "MacroTileShapeMax", "MacroTileShapeMin", "MagicDivAlg", "MaxOccupancy",
    "MaxVgprNumber", "MemoryModifierFormat", "MinKForGSU", "MinVgprNumber", "NoReject", "NonTemporal", "NonTemporalA",
    "NonTemporalB", "NonTemporalC", "NonTemporalD", "NonTemporalE", "NonTemporalMetadata", "NonTemporalWS",
    "NumElementsPerBatchStore", "NumLoadsCoalescedA", "NumLoadsCoalescedB", "OptNoLoadLoop", "OptPreLoopVmcnt",
    "PackBatchDims", "PackFreeDims", "PackGranularity", "PackSummationDims", "PerformanceSyncLocation",
    "PerformanceWaitCount", "PerformanceWaitLocation", "PersistentKernel", "PersistentKernelAlongBatch",
    "PrefetchAcrossPersistent", "PrefetchAcrossPersistentMode", "PrefetchGlobalRead", "PrefetchLocalRead",
    "PreloadKernArgs", "PreloadKernelArguments", "ReplacementKernel", "ScheduleGlobalRead", "ScheduleIterAlg",
    "ScheduleLocalWrite", "SourceSwap", "Sparse", "StaggerU", "StaggerUMapping", "StaggerUStride", "StoreCInUnroll",
    "StoreCInUnrollExact", "StoreCInUnrollInterval", "StoreCInUnrollPostLoop", "StorePriorityOpt",
    "StoreRemapVectorWidth", "StoreSyncOpt", "StoreVectorWidth", "StreamK", "StreamKAtomic",
    "StreamKFixupTreeReduction", "StreamKXCCMapping", "SuppressNoLoadLoop", "ThreadSeparateGlobalReadA",
    "ThreadSeparateGlobalReadB", "TotalVgprNumber", "TransposeLDS", "UnrollIncIsDepthU",
    "UnrollLoopSwapGlobalReadOrder", "UnrollMajorLDS", "UnrollMajorLDSA", "UnrollMajorLDSB", "UnrollMemFence",
    "Use64bShadowLimit", "UseCustomMainLoopSchedule", "UseInstOffsetForGRO", "UseSgprForGRO", "VectorAtomicWidth",
    "VectorStore", "VectorWidth", "VectorWidthA", "VectorWidthB", "VgprForLocalReadPacking", "WaveSeparateGlobalReadA",
    "WaveSeparateGlobalReadB", "WorkGroupMappingType", "WorkGroupMappingXCC", "WorkGroupMappingXCCGroup",
    "WorkGroupReduction",
};
// clang-format on

}  // namespace gemmsmith::config::tensile
