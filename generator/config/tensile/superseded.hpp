#pragma once

#include <string_view>

namespace gemmsmith::config::tensile {

/// Solution parameters of Tensile and TensileLite that change how a kernel works, but not its tile or its result.
// clang-format off
inline constexpr std::string_view kSupersededParameters[] = {
    "1LDSBuffer", "ActivationAlt", "ActivationFuncCall", "ActivationFused", "AdaptiveGemm", "AdaptiveGemmGSUA",
    "AggressivePerfMode", "AssertAIGreaterThanEqual", "AssertAILessThanEqual", "AssertAlphaValue", "AssertBetaValue",
    "AssertCEqualsD", "AssertFree0ElementMultiple", "AssertFree1ElementMultiple", "AssertMinApproxSize",
    "AssertSizeEqual", "AssertSizeGreaterThan", "AssertSizeLessThan", "AssertSizeMultiple", "AssertStrideAEqual",
    "AssertStrideBEqual", "AssertStrideCEqual", "AssertStrideDEqual", "AssertSummationElementMultiple", "AtomicAddC",
    "BufferLoad", "BufferStore", "CheckDimOverflow", "CheckTensorDimAsserts", "ClusterBarrier", "ClusterDim",
    "ClusterLocalRead", "ConvertAfterDS", "DebugPersistentKernelLoopForever", "DebugStreamK", "DelayRemainingArguments",
    "DepthULdsDivisor", "DirectToLds", "DirectToLdsA", "DirectToLdsB", "DirectToLdsMetadata", "DirectToVgpr",
    "DirectToVgprA", "DirectToVgprB", "DirectToVgprMXSA", "DirectToVgprMXSB", "DirectToVgprSparseMetadata",
    "DisableAtomicFail", "DisableKernelPieces", "DisableVgprOverlapping", "DtlPlusLdsBuf", "EdgeType",
    "ExpandPointerSwap", "ExtraLatencyForLR", "ExtraMiLatencyLeft", "ForceDisableShadowInit", "ForceStoreSC1",
    "FractionalLoad", "GlobalLoadVectorWidthA", "GlobalLoadVectorWidthB", "GlobalRead2A", "GlobalRead2B",
    "GlobalReadCoalesceGroupA", "GlobalReadCoalesceGroupB", "GlobalReadCoalesceVectorA", "GlobalReadCoalesceVectorB",
    "GlobalReadPerMfma", "GlobalReadVectorWidth", "GlobalReadVectorWidthA", "GlobalReadVectorWidthB",
    "GlobalSplitUAlgorithm", "GlobalSplitUAtomicAdd", "GlobalSplitUCoalesced",
    "GlobalSplitUSummationAssignmentRoundRobin", "GlobalSplitUWorkGroupMappingRoundRobin", "GlobalWriteVectorWidth",
    "GroupLoadStore", "HalfPLR", "ISA", "InitCIterWmma", "InnerUnroll", "InterleaveAlpha", "KernelLanguage",
    "LDSTrInst", "LdcEqualsLdd", "LdsBlockSizePerPad", "LdsBlockSizePerPadA", "LdsBlockSizePerPadB",
    "LdsBlockSizePerPadMXSA", "LdsBlockSizePerPadMXSB", "LdsBlockSizePerPadMetadata", "LdsPad", "LdsPadA", "LdsPadB",
    "LdsPadMXSA", "LdsPadMXSB", "LdsPadMetadata", "LocalDotLayout", "LocalRead2A", "LocalRead2B",
    "LocalReadVectorWidth", "LocalReadVectorWidthA", "LocalReadVectorWidthB", "LocalWrite2A", "LocalWrite2B",
    "LocalWritePerMfma", "LoopDoWhile", "LoopTail", "MACInstruction", "MIArchVgpr", "MXLoadInst", "MXScaleFormat",
    "MacroTileShapeMax", "MacroTileShapeMin", "MagicDivAlg", "MaxLDS", "MaxOccupancy", "MaxVgprNumber",
    "MbskPrefetchMethod", "MemoryModifierFormat", "MinGRIncPerMfma", "MinKForGSU", "MinVgprNumber", "NoReject",
    "NonTemporalC", "NonTemporalE", "NonTemporalMXSA", "NonTemporalMXSB", "NonTemporalMetadata", "NonTemporalWS",
    "NumElementsPerBatchStore", "NumLoadsCoalescedA", "NumLoadsCoalescedB", "OptNoLoadLoop", "OptPreLoopVmcnt",
    "PackBatchDims", "PackFreeDims", "PackGranularity", "PackSummationDims", "PerformanceSyncLocation",
    "PerformanceWaitCount", "PerformanceWaitLocation", "PersistentKernel", "PersistentKernelAlongBatch",
    "PrefetchAcrossPersistent", "PrefetchAcrossPersistentMode", "PrefetchLocalRead", "PreloadKernArgs",
    "PreloadKernelArguments", "ReplacementKernel", "SFCWGM", "ScheduleGROverBarrier", "ScheduleGlobalRead",
    "ScheduleIterAlg", "ScheduleLocalWrite", "SourceSwap", "SpaceFillingAlgo", "Sparse", "StaggerU", "StaggerUMapping",
    "StaggerUStride", "StoreCInUnroll", "StoreCInUnrollExact", "StoreCInUnrollInterval", "StoreCInUnrollPostLoop",
    "StorePriorityOpt", "StoreRemapVectorWidth", "StoreSyncOpt", "StoreVectorWidth", "StreamKAtomic",
    "StreamKFixupTreeReduction", "StreamKXCCMapping", "SuppressNoLoadLoop", "SwInstructionPrefetch",
    "SwapGlobalReadOrder", "TDMInst", "TDMIterateMode", "TDMSplit", "TailloopInNll", "TemporalHint", "TemporalHintA",
    "TemporalHintB", "TemporalHintC", "TemporalHintD", "TemporalHintE", "TemporalHintWS", "ThreadSeparateGlobalReadA",
    "ThreadSeparateGlobalReadB", "TotalVgprNumber", "TransposeLDS", "TransposeLDSMetadata", "UnrollIncIsDepthU",
    "UnrollLoopSwapGlobalReadOrder", "UnrollMajorLDS", "UnrollMajorLDSA", "UnrollMajorLDSB", "UnrollMemFence",
    "Use64bShadowLimit", "Use64bShadowLimitMX", "UseCustomMainLoopSchedule", "UseInstOffsetForGRO", "UsePLRPack",
    "UseSgprForGRO", "UseSubtileImpl", "VectorAtomicWidth", "VectorStore", "VectorWidth", "VectorWidthA",
    "VectorWidthB", "VgprForLocalReadPacking", "WaveSeparateGlobalReadA", "WaveSeparateGlobalReadB",
    "WaveSeparateGlobalReadMetadata", "WaveSplitK", "WorkGroupMappingType", "WorkGroupMappingXCC",
    "WorkGroupMappingXCCGroup", "WorkGroupReduction",
};
// clang-format on

}  // namespace gemmsmith::config::tensile
