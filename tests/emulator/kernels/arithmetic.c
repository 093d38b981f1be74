// Expressions that the tests evaluate twice: compiled by clang on the emulator, and compiled into the test on the host.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))
#else
#define GLOBAL
#endif

enum { kResultsPerCase = 80 };

static inline u32 bits32(float value) { return __builtin_bit_cast(u32, value); }
static inline u64 bits64(double value) { return __builtin_bit_cast(u64, value); }
static inline u16 bits16(_Float16 value) { return __builtin_bit_cast(u16, value); }
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

__attribute__((always_inline)) static inline GLOBAL u64* integers(u32 a, u32 b, u32 c, GLOBAL u64* out) {
  const int i = (int)a, j = (int)b, k = (int)c;
  const u64 p = (u64)a << 32 | b, q = (u64)(c >> (a & 31)) << (b & 31) | 1;
  *out++ = a + b + c;
  *out++ = a - b;
  *out++ = a * b + c;
  *out++ = (u64)a * b + p;
  *out++ = (u64)((long)i * j);
  *out++ = (a & 0xffffff) * (b & 0xffffff) + c;
  *out++ = (u32)((int)(a << 8) >> 8) * (u32)((int)(b << 8) >> 8);
  *out++ = a / (b >> (c & 31) | 1);
  *out++ = (u32)(i % ((j >> (c & 31) & ~1) | 2));
  *out++ = a / 7;
  *out++ = p / q;
  *out++ = p + q;
  *out++ = p - q;
  *out++ = p * q;
  *out++ = p << (c & 63);
  *out++ = p >> (c & 63);
  *out++ = (u64)((long)p >> (c & 63));
  *out++ = (p << 3) + q;
  *out++ = (a << (b & 31)) + c;
  *out++ = (a + b) << (c & 31);
  *out++ = a << 5 | b;
  *out++ = (u32)(i >> (b & 31));
  *out++ = a >> 7 & 0x7ff;
  *out++ = (u32)((int)(a << 5) >> 20);
  *out++ = (a & b) | (~a & c);
  *out++ = (a & b) | c;
  *out++ = (a ^ b) + c;
  *out++ = ~(a ^ b) & ~c;
  *out++ = (a | ~b) ^ c;
  *out++ = (u32)(p >> (c & 31));
  *out++ = __builtin_bswap32(a);
  *out++ = (a & 0xff00) | b >> 24 | (b & 0xff) << 16 | a << 24;
  *out++ = (u32)__builtin_popcount(a) + (u32)__builtin_clz(b | 1) * 64 + (u32)__builtin_ctz(c | 1U << 31) * 4096;
  *out++ = MIN(MIN(a, b), c);
  *out++ = (u32)MAX(MAX(i, j), k);
  *out++ = (u32)MAX(MIN(i, 1000000), -5);
  *out++ = a > b ? a - b : 0;
  *out++ = (u32)(i < 0 ? -(long)i : i);
  *out++ = (a < b) + 2U * (i < j) + 4U * (a == c) + 8U * (j >= k) + 16U * (p > q) + 32U * ((long)p <= (long)q);
  *out++ = i > -100 && b != 0 ? p : q;
  *out++ = (u16)((u32)(u16)a * (u16)b + (u16)c);
  *out++ = (u16)((u16)a >> (b & 15));
  *out++ = (u32)((signed char)a * (short)(b >> 16));
  *out++ = (u32)(u8)(a >> 8) + (u16)(b >> 16);
  return out;
}

__attribute__((always_inline)) static inline void evaluate(const GLOBAL u32* in, GLOBAL u64* out) {
  const u32 a = in[0], b = in[1], c = in[2];
  const float x = (float)(int)a * 0x1p-18F, y = (float)b * 0x1p-40F, z = (float)(c & 0xff);
  const double p = (double)(int)a * 0x1p-9, q = (double)b + 0.25;
  const _Float16 h = (_Float16)x, g = (_Float16)y;
  out = integers(a, b, c, out);
  *out++ = bits32(x + y);
  *out++ = bits32(y - __builtin_fabsf(x));
  *out++ = bits32(x * y);
  *out++ = bits32(__builtin_fmaf(-x, y, z));
  *out++ = bits32(__builtin_fmaf(x, 3.25F, y));
  *out++ = bits32(__builtin_fmaxf(x, y));
  *out++ = bits32(__builtin_fminf(__builtin_fminf(x, y), z));
  *out++ = bits32(__builtin_rintf(x));
  *out++ = bits32(__builtin_floorf(x));
  *out++ = bits32(__builtin_ldexpf(x, (int)(c & 7) - 140));
  *out++ = (u32)(int)x;
  *out++ = (u32)(y * 1000);
  *out++ = (x < y) + 2U * (x != z) + 4U * !(y >= z) + 8U * (p > q);
  *out++ = bits32(x / (z + 1));
  *out++ = bits64(p / q);
  *out++ = bits64(p + q);
  *out++ = bits64(p * -q);
  *out++ = bits64(__builtin_fma(p, q, 3.0));
  *out++ = bits64((double)x);
  *out++ = bits32((float)p);
  *out++ = (u32)(int)p;
  *out++ = bits16(h) | (u32)bits16(g) << 16;
  *out++ = bits32((float)g);
  *out++ = bits32(__builtin_fmaf((float)h, (float)g, z));
  *out++ = bits16((_Float16)(h + g));
  *out++ = bits16((_Float16)(h * g));
}

#ifdef __AMDGCN__
#define KERNEL __attribute__((amdgpu_kernel, visibility("default"))) void

KERNEL by_lane(const GLOBAL u32* __restrict in, GLOBAL u64* __restrict out) {
  const u32 id = __builtin_amdgcn_workitem_id_x();
  evaluate(in + 3 * id, out + kResultsPerCase * id);
}

// Values that are the same in every lane go to the scalar unit.
KERNEL by_workgroup(const GLOBAL u32* __restrict in, GLOBAL u64* __restrict out) {
  const u32 id = __builtin_amdgcn_workgroup_id_x();
  evaluate(in + 3 * id, out + kResultsPerCase * id);
}
#endif
