GlobalParameters: {KernelTime: True}
BenchmarkProblems:
  - - {OperationType: GEMM, DataType: h, DestDataType: s, ComputeDataType: s, TransposeA: True, Batched: True, UseBias: 1}
    - BenchmarkCommonParameters: [{WavefrontSize: [32]}, {VectorWidth: [2]}]
      ForkParameters:
        - MatrixInstruction: [[32, 32, 8, 1], [16, 16, 4, 4, 2, 2, 3, 2, 1], []]
        - ThreadTile: [[2, 32]]
        - GlobalSplitU: [1, 4]
        - Groups: [[{WorkGroup: [16, 16, 2], DepthU: 16}, {WorkGroupMapping: -4, MacroTile: [64, 64]}]]
      CustomKernels: [A_MT64x32x8_B]
      BenchmarkFinalParameters:
        - ProblemSizes:
            - Range: [[8, 4, 2, 20], 0, [1, 2], [16, 8, 24], [30]]
            - Exact: [9, 10, 2, 11, 12, 13, 14, -1]
            - Exact: {sizes: [4, 5, 6, 7], stridesA: [-1, 9, 0], count: 3}
        - ActivationArgs: [[Enum: relu]]
  - - OperationType: TensorContraction
      DataType: z
      ComplexConjugateA: True
      NumIndicesC: 3
      IndexAssignmentsA: [4, 0, 3, 2]
      IndexAssignmentsB: [3, 4, 1, 2]
      SetConstStrideB: [[2, 0]]
    - BenchmarkFinalParameters: [ProblemSizes: [Exact: [16, 8, 4, 2, 6]]]
