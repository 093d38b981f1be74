// GEMM kernels for clang to compile, so that the emulator meets code whose waits, hazards and registers are LLVM's.
//
// D = alpha * A^T * B + beta * D, with k contiguous in A and B and m contiguous in D. A workgroup of four waves
// computes 32 x 32 of D, or 64 x 64 with a 32 x 32 instruction, from tiles that it stages through LDS.

#define KERNEL __attribute__((amdgpu_kernel, visibility("default"), amdgpu_flat_work_group_size(1, 256))) void
#define GLOBAL __attribute__((address_space(1)))
#define SHARED static __attribute__((address_space(3), loader_uninitialized, aligned(32)))
#define VECTOR(type, count) __typeof__(type __attribute__((ext_vector_type(count))))
#define LANES (int)__builtin_amdgcn_wavefrontsize()

typedef _Float16 f16;
typedef unsigned char byte;

static void barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// `Fragment` is a lane's part of A or B, SIZE x SIZE x DEPTH the instruction, and ROW the row of D in a lane's slot.
#define GEMM(name, In, Out, Fragment, SIZE, DEPTH, SLOTS, ROW, MULTIPLY)                                         \
  KERNEL name(const GLOBAL In* A, const GLOBAL In* B, GLOBAL Out* D, int m, int n, int k, int alpha, int beta) { \
    SHARED In tile_a[2 * SIZE * DEPTH];                                                                          \
    SHARED In tile_b[2 * SIZE * DEPTH];                                                                          \
    const int id = (int)__builtin_amdgcn_workitem_id_x(), lane = id % LANES, wave = id / LANES;                  \
    const int m0 = 2 * SIZE * (int)__builtin_amdgcn_workgroup_id_x();                                            \
    const int n0 = 2 * SIZE * (int)__builtin_amdgcn_workgroup_id_y();                                            \
    const int group = lane / SIZE, run = (int)(sizeof(Fragment) / sizeof(In)), first = group * run % DEPTH;      \
    VECTOR(Out, SLOTS) c = 0;                                                                                    \
    for (int k0 = 0; k0 < k; k0 += DEPTH) {                                                                      \
      _Pragma("nounroll") for (int i = id; i < 2 * SIZE * DEPTH; i += 4 * LANES) {                               \
        const int row = i / DEPTH, at = k0 + i % DEPTH;                                                          \
        tile_a[i] = m0 + row < m && at < k ? A[(long)(m0 + row) * k + at] : 0;                                   \
        tile_b[i] = n0 + row < n && at < k ? B[(long)(n0 + row) * k + at] : 0;                                   \
      }                                                                                                          \
      barrier();                                                                                                 \
      typedef __attribute__((address_space(3), may_alias)) Fragment Staged;                                      \
      const Fragment a = *(Staged*)&tile_a[(wave % 2 * SIZE + lane % SIZE) * DEPTH + first];                     \
      const Fragment b = *(Staged*)&tile_b[(wave / 2 * SIZE + lane % SIZE) * DEPTH + first];                     \
      c = MULTIPLY;                                                                                              \
      barrier();                                                                                                 \
    }                                                                                                            \
    for (int slot = 0; slot < SLOTS; ++slot) {                                                                   \
      const int i = m0 + wave % 2 * SIZE + (ROW), j = n0 + wave / 2 * SIZE + lane % SIZE;                        \
      if (i < m && j < n) D[(long)j * m + i] = alpha * c[slot] + beta * D[(long)j * m + i];                      \
    }                                                                                                            \
  }

#define MFMA(name) __builtin_amdgcn_mfma_##name(a, b, c, 0, 0, 0)
#define GEMM_16(name, In, Out, Fragment, DEPTH, MULTIPLY) \
  GEMM(name, In, Out, Fragment, 16, DEPTH, 4, 4 * group + slot, MULTIPLY)
#define GEMM_32(name, In, Out, Fragment, DEPTH, MULTIPLY) \
  GEMM(name, In, Out, Fragment, 32, DEPTH, 16, slot / 4 * 8 + 4 * group + slot % 4, MULTIPLY)

#if defined(__GFX9__) && !defined(__gfx906__)
GEMM_16(f16_16, f16, float, VECTOR(f16, 4), 16, MFMA(f32_16x16x16f16))
GEMM_32(f16_32, f16, float, VECTOR(f16, 4), 8, MFMA(f32_32x32x8f16))
GEMM_16(f32_16, float, float, float, 4, MFMA(f32_16x16x4f32))
GEMM_32(f32_32, float, float, float, 2, MFMA(f32_32x32x2f32))
#endif

#if defined(__gfx908__)
GEMM_16(bf16_16, short, float, VECTOR(short, 2), 8, MFMA(f32_16x16x8bf16))
GEMM_32(bf16_32, short, float, VECTOR(short, 2), 4, MFMA(f32_32x32x4bf16))
#elif defined(__GFX9__) && !defined(__gfx906__)
GEMM_16(bf16_16, short, float, VECTOR(short, 4), 16, MFMA(f32_16x16x16bf16_1k))
GEMM(f64_16, double, double, double, 16, 4, 4, 4 * slot + group, MFMA(f64_16x16x4f64))
#endif

#if defined(__gfx908__) || defined(__gfx90a__)
GEMM_16(i8_16, byte, int, int, 16, MFMA(i32_16x16x16i8))
#elif defined(__gfx942__)
GEMM_16(i8_16, byte, int, long, 32, MFMA(i32_16x16x32_i8))
GEMM_16(f32_reduced, float, float, VECTOR(float, 2), 8, MFMA(f32_16x16x8_xf32))
GEMM_16(fnuz_16, byte, float, long, 32, MFMA(f32_16x16x32_fp8_fp8))
#elif defined(__gfx950__)
GEMM_16(i8_16, byte, int, VECTOR(int, 4), 64, MFMA(i32_16x16x64_i8))
GEMM_16(f16_deep, f16, float, VECTOR(f16, 8), 32, MFMA(f32_16x16x32_f16))
GEMM_32(bf16_deep, short, float, VECTOR(__bf16, 8), 16, MFMA(f32_32x32x16_bf16))
GEMM_16(ocp_16, byte, float, long, 32, MFMA(f32_16x16x32_fp8_fp8))
GEMM_16(ocp_deep, byte, float, VECTOR(int, 8), 128,
        __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, b, c, 0, 0, 0, 0, 0, 0))
#elif defined(__GFX11__)
#define GEMM_W(name, In, Out, Fragment, MULTIPLY) GEMM(name, In, Out, Fragment, 16, 16, 8, 2 * slot + group, MULTIPLY)
GEMM_W(f16_16, f16, float, VECTOR(f16, 16), __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c))
GEMM_W(bf16_16, short, float, VECTOR(short, 16), __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c))
GEMM_W(i8_16, byte, int, VECTOR(int, 4), __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(1, a, 1, b, c, 0))
#elif defined(__GFX12__)
#define GEMM_W(name, In, Out, Fragment, MULTIPLY) GEMM(name, In, Out, Fragment, 16, 16, 8, 8 * group + slot, MULTIPLY)
GEMM_W(f16_16, f16, float, VECTOR(f16, 8), __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c))
GEMM_W(bf16_16, short, float, VECTOR(short, 8), __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c))
GEMM_W(i8_16, byte, int, VECTOR(int, 2), __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(1, a, 1, b, c, 0))
GEMM_W(ocp_16, byte, float, VECTOR(int, 2), __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c))
#endif

// The same on the vector unit: each lane sums whole rows of the staged tiles.
#define VECTOR_GEMM(name, In, Out, Pack, TERM)                                                                    \
  static VECTOR(Out, 8) name##_step(__attribute__((address_space(3))) const In* rows, Pack b, VECTOR(Out, 8) c) { \
    for (int slot = 0; slot < 256 / LANES; ++slot) {                                                              \
      const Pack a = ((__attribute__((address_space(3))) const Pack*)rows)[slot];                                 \
      c[slot] = TERM;                                                                                             \
    }                                                                                                             \
    return c;                                                                                                     \
  }                                                                                                               \
  GEMM(name, In, Out, Pack, 16, (int)(sizeof(Pack) / sizeof(In)), 8,                                              \
       slot < 256 / LANES ? group * 256 / LANES + slot : m,                                                       \
       name##_step(&tile_a[(wave % 2 * 16 + group * 256 / LANES) * run], b, c))

VECTOR_GEMM(f32_vector, float, float, VECTOR(float, 2), c[slot] + a.x * b.x + a.y * b.y)
VECTOR_GEMM(f64_vector, double, double, double, c[slot] + a * b)
#if defined(__gfx1010__)
VECTOR_GEMM(f16_vector, f16, float, VECTOR(f16, 2), c[slot] + (float)a.x * b.x + (float)a.y * b.y)
VECTOR_GEMM(i8_vector, byte, int, VECTOR(signed char, 2), c[slot] + a.x * b.x + a.y * b.y)
#elif defined(__GFX11__) || defined(__GFX12__)
VECTOR_GEMM(f16_vector, f16, float, VECTOR(f16, 2), __builtin_amdgcn_fdot2(a, b, c[slot], 0))
VECTOR_GEMM(i8_vector, byte, int, int, __builtin_amdgcn_sudot4(1, a, 1, b, c[slot], 0))
#else
VECTOR_GEMM(f16_vector, f16, float, VECTOR(f16, 2), __builtin_amdgcn_fdot2(a, b, c[slot], 0))
VECTOR_GEMM(i8_vector, byte, int, int, __builtin_amdgcn_sdot4(a, b, c[slot], 0))
#endif
