// gfx950's scaled matrix instructions, for clang to compile. One wave multiplies SIZE x k by k x SIZE.
//
// Lines of A and B are packed along k. Each line has a row of scales, one for every 32 values of k.

#define KERNEL __attribute__((amdgpu_kernel, visibility("default"), amdgpu_flat_work_group_size(1, 64))) void
#define GLOBAL __attribute__((address_space(1)))

typedef int Fragment __attribute__((ext_vector_type(8)));
typedef unsigned char byte;

enum { e4m3, e5m2, e2m3, e3m2, e2m1 };

// The lane's part of the `depth` values of k that start at `line`.
static Fragment fragment(const GLOBAL byte* line, int bits, int depth, int group) {
  const GLOBAL int* words = (const GLOBAL int*)line;
  Fragment part = 0;
  for (int word = 0; word < bits; ++word)
    part[word] = bits == 8 ? words[word / 4 * depth / 8 + 4 * group + word % 4] : words[bits * group + word];
  return part;
}

#define BITS(format) (format <= e5m2 ? 8 : format == e2m1 ? 4 : 6)

// The scales lie in the chosen bytes of their registers, among bytes that would be NaN.
#define SCALED(A, B, SIZE, DEPTH, BYTE_A, BYTE_B)                                                  \
  KERNEL A##_##B##_##SIZE(const GLOBAL byte* a, const GLOBAL byte* b, const GLOBAL byte* scales_a, \
                          const GLOBAL byte* scales_b, GLOBAL float* d, int k) {                   \
    const int line = (int)__builtin_amdgcn_workitem_id_x() % SIZE;                                 \
    const int group = (int)__builtin_amdgcn_workitem_id_x() / SIZE;                                \
    float __attribute__((ext_vector_type(SIZE * SIZE / 64))) c = 0;                                \
    for (int first = line * k; first < (line + 1) * k; first += DEPTH) {                           \
      c = __builtin_amdgcn_mfma_scale_f32_##SIZE##x##SIZE##x##DEPTH##_f8f6f4(                      \
          fragment(a + first * BITS(A) / 8, BITS(A), DEPTH, group),                                \
          fragment(b + first * BITS(B) / 8, BITS(B), DEPTH, group), c, A, B, BYTE_A,               \
          (int)~((scales_a[first / 32 + group] ^ 255U) << 8 * BYTE_A), BYTE_B,                     \
          (int)~((scales_b[first / 32 + group] ^ 255U) << 8 * BYTE_B));                            \
    }                                                                                              \
    for (int slot = 0; slot < SIZE * SIZE / 64; ++slot)                                            \
      d[(slot / 4 * 8 + 4 * group + slot % 4) * SIZE + line] = c[slot];                            \
  }

SCALED(e2m1, e2m1, 16, 128, 0, 3)
SCALED(e4m3, e5m2, 16, 128, 1, 2)
SCALED(e4m3, e2m1, 16, 128, 2, 1)
SCALED(e2m3, e3m2, 16, 128, 3, 0)
SCALED(e2m1, e2m1, 32, 64, 1, 1)
SCALED(e2m3, e4m3, 32, 64, 2, 3)
