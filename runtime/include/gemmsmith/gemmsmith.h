/* Gemmsmith's C API: describe tensors and an operation, make a plan of them, and execute it many times.
 *
 * No function exits, throws or prints unasked. One that fails leaves a null in any handle that it was to create.
 * Contexts, tensors and plans may be shared between threads; an operation may, while nobody changes it. Handles are
 * independent: destroy them in any order, and destroying null does nothing. Text and arrays that a handle gives out
 * last as long as it does. */
#ifndef GEMMSMITH_GEMMSMITH_H
#define GEMMSMITH_GEMMSMITH_H

#include <stddef.h>
#include <stdint.h>

#define GEMMSMITH_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Each enum ends in a value that fixes its size. Later releases add values before it. */

typedef enum gemmsmith_status {
  GEMMSMITH_SUCCESS = 0,
  GEMMSMITH_ERROR_INVALID = 1,     /* a malformed argument, descriptor or binding */
  GEMMSMITH_ERROR_UNSUPPORTED = 2, /* well formed, but this device or library cannot do it */
  GEMMSMITH_ERROR_LIBRARY = 3,     /* a missing, damaged or newer table, code object or plan blob */
  GEMMSMITH_ERROR_ENVIRONMENT = 4, /* no such device, or a file that cannot be written */
  GEMMSMITH_ERROR_DEVICE = 5,      /* a load, allocation, copy or launch failed */
  GEMMSMITH_ERROR_MEMORY = 6,      /* the host has run out */
  GEMMSMITH_ERROR_INTERNAL = 7,
  GEMMSMITH_STATUS_MAX_ENUM = 0x7fffffff
} gemmsmith_status;

typedef enum gemmsmith_type {
  GEMMSMITH_F16 = 0,
  GEMMSMITH_BF16 = 1,
  GEMMSMITH_F32 = 2,
  GEMMSMITH_F64 = 3,
  GEMMSMITH_C32 = 4, /* two f32, the real part first */
  GEMMSMITH_C64 = 5,
  GEMMSMITH_I8 = 6,
  GEMMSMITH_I32 = 7,
  GEMMSMITH_E4M3 = 8, /* OCP */
  GEMMSMITH_E5M2 = 9,
  GEMMSMITH_E4M3_FNUZ = 10, /* gfx942 */
  GEMMSMITH_E5M2_FNUZ = 11,
  GEMMSMITH_XF32 = 12, /* stored as f32; as the type of A and B, multiplied with a 10-bit mantissa */
  GEMMSMITH_U8 = 13,
  GEMMSMITH_I64 = 14,
  GEMMSMITH_E8M0 = 15,
  GEMMSMITH_I4 = 16,   /* from -8 to 7. Two neighbours share a byte, the first in its low bits */
  GEMMSMITH_E2M1 = 17, /* likewise */
  GEMMSMITH_TYPE_MAX_ENUM = 0x7fffffff
} gemmsmith_type;

/* A product computes D = SCALE_D * activation(ALPHA * SCALE_A * SCALE_B * A * B + BETA * C + BIAS).
 * A reorder computes D = ALPHA * A + BETA * D. Unless they are set, ALPHA is 1, BETA is 0 and C is D. */
typedef enum gemmsmith_role {
  GEMMSMITH_A = 0,
  GEMMSMITH_B = 1,
  GEMMSMITH_C = 2,
  GEMMSMITH_D = 3,
  GEMMSMITH_BIAS = 4,
  GEMMSMITH_SCALE_A = 5,
  GEMMSMITH_SCALE_B = 6,
  GEMMSMITH_SCALE_D = 7,
  GEMMSMITH_ALPHA = 8,
  GEMMSMITH_BETA = 9,
  GEMMSMITH_AUX = 10,           /* gets the activation's input, in C's type; GEMMSMITH_DGELU reads it instead */
  GEMMSMITH_AMAX = 11,          /* one f32: gets the largest magnitude of the activation's results */
  GEMMSMITH_BIAS_GRADIENT = 12, /* gets the sums that GEMMSMITH_BIAS_GRADIENT_OF asks for */
  GEMMSMITH_CLAMP_MIN = 13,     /* host scalars, for GEMMSMITH_CLAMP; by default there is no bound */
  GEMMSMITH_CLAMP_MAX = 14,
  GEMMSMITH_GROUPS = 15, /* an i32 for each group, in device memory: see gemmsmith_grouping */
  GEMMSMITH_ZERO_A = 16, /* for an A of i4: an offset for each block scale, laid out as SCALE_A is */
  GEMMSMITH_ROLE_MAX_ENUM = 0x7fffffff
} gemmsmith_role;

/* What the pointer that is bound to a tensor addresses. */
typedef enum gemmsmith_memory {
  GEMMSMITH_DEVICE_MEMORY = 0,
  GEMMSMITH_HOST_MEMORY = 1,   /* for scalars, and either side of a reorder */
  GEMMSMITH_POINTER_ARRAY = 2, /* for a GEMM's A, B, C and D together: a device array with a pointer per matrix */
  GEMMSMITH_MEMORY_MAX_ENUM = 0x7fffffff
} gemmsmith_memory;

typedef enum gemmsmith_activation {
  GEMMSMITH_NO_ACTIVATION = 0,
  GEMMSMITH_RELU = 1,
  GEMMSMITH_GELU = 2, /* in its tanh form */
  GEMMSMITH_SILU = 3,
  GEMMSMITH_SIGMOID = 4,
  GEMMSMITH_CLAMP = 5,
  GEMMSMITH_DGELU = 6,          /* multiplies by the slope of GELU at AUX */
  GEMMSMITH_SWIGLU = 7,         /* rows of A alternate gate and value, and D has half as many: silu(gate) * value */
  GEMMSMITH_CLAMPED_SWIGLU = 8, /* likewise, in gpt-oss's form */
  GEMMSMITH_ACTIVATION_MAX_ENUM = 0x7fffffff
} gemmsmith_activation;

/* How the values of GROUPS cut a grouped GEMM. The host never reads them. An end that is below the one before it makes
 * an empty group, and an end or count that is too large stops at the tensor's edge. */
typedef enum gemmsmith_grouping {
  GEMMSMITH_COLUMN_GROUPS = 0,  /* ends along n. A is [m, k, groups], B is [k, n] and D is [m, n] */
  GEMMSMITH_DEPTH_GROUPS = 1,   /* ends along k. A is [m, k], B is [k, n] and D is [m, n, groups] */
  GEMMSMITH_COUNTED_GROUPS = 2, /* the columns to compute in each matrix of a batch */
  GEMMSMITH_GROUPING_MAX_ENUM = 0x7fffffff
} gemmsmith_grouping;

/* Scales that each serve a block of so many rows of A, or columns of B, by so many steps of k. Their tensor is shaped
 * as the operand is, with one element for each block, at any strides. docs/quantised.md gives the types. */
typedef enum gemmsmith_blocks {
  GEMMSMITH_NO_BLOCKS = 0,
  GEMMSMITH_BLOCKS_1X32 = 1,
  GEMMSMITH_BLOCKS_1X64 = 2,
  GEMMSMITH_BLOCKS_1X128 = 3,
  GEMMSMITH_BLOCKS_1X256 = 4,
  GEMMSMITH_BLOCKS_128X128 = 5,
  GEMMSMITH_BLOCKS_MX = 6, /* 1x32, with scales of e8m0 */
  GEMMSMITH_BLOCKS_MAX_ENUM = 0x7fffffff
} gemmsmith_blocks;

/* How a checkpoint holds 4-bit weights, and their zero points, in i32 words. */
typedef enum gemmsmith_packing {
  GEMMSMITH_NO_PACKING = 0,
  GEMMSMITH_GPTQ = 1,
  GEMMSMITH_GPTQ_V2 = 2, /* its zero points are not stored less one */
  GEMMSMITH_AWQ = 3,
  GEMMSMITH_COMPRESSED_TENSORS = 4,
  GEMMSMITH_PACKING_MAX_ENUM = 0x7fffffff
} gemmsmith_packing;

typedef enum gemmsmith_option {
  GEMMSMITH_ACTIVATION = 0,  /* a gemmsmith_activation */
  GEMMSMITH_CONJUGATE_A = 1, /* 0 or 1 */
  GEMMSMITH_CONJUGATE_B = 2,
  /* The most bytes of workspace that the plan may ask for. By default there is no limit. */
  GEMMSMITH_WORKSPACE_LIMIT = 3,
  /* The bytes that pointers will be a multiple of: by default 256. A plan checks bound pointers, and adapts to less.
   * It cannot see those in a pointer array: for them this is a promise, and by default the element size. */
  GEMMSMITH_POINTER_ALIGNMENT = 4,
  /* 1 lines up differently shaped operands with their last dimensions fastest; 0, the default, with their first. */
  GEMMSMITH_ROW_MAJOR_RESHAPE = 5,
  /* The gemmsmith_role whose sums go to BIAS_GRADIENT: each row of D (the default) or A, or each column of B. */
  GEMMSMITH_BIAS_GRADIENT_OF = 6,
  /* A gemmsmith_grouping, for a GEMM that has GROUPS. */
  GEMMSMITH_GROUPING = 7,
  /* The mean size that the groups will have. It only guides the choice of kernel. By default they fill the tensors. */
  GEMMSMITH_EXPECTED_GROUP_SIZE = 8,
  /* The gemmsmith_blocks of a GEMM's SCALE_A, and of its SCALE_B. */
  GEMMSMITH_BLOCKS_A = 9,
  GEMMSMITH_BLOCKS_B = 10,
  /* With these gemmsmith_blocks a reorder quantises A into D, and writes the scales to SCALE_D. */
  GEMMSMITH_BLOCKS_D = 11,
  /* With a gemmsmith_packing a reorder turns a checkpoint's words into weights of i4, or into their offsets. */
  GEMMSMITH_PACKING = 12,
  GEMMSMITH_OPTION_MAX_ENUM = 0x7fffffff
} gemmsmith_option;

typedef enum gemmsmith_counter {
  GEMMSMITH_PLAN_CACHE_HITS = 0,
  GEMMSMITH_PLAN_CACHE_MISSES = 1,
  GEMMSMITH_PLAN_CACHE_ENTRIES = 2,
  GEMMSMITH_PLAN_CACHE_CAPACITY = 3,
  GEMMSMITH_COUNTER_MAX_ENUM = 0x7fffffff
} gemmsmith_counter;

typedef struct gemmsmith_context gemmsmith_context;
typedef struct gemmsmith_tensor gemmsmith_tensor;
typedef struct gemmsmith_operation gemmsmith_operation;
typedef struct gemmsmith_plan gemmsmith_plan;

typedef struct gemmsmith_binding {
  int64_t uid;
  const void* pointer;
} gemmsmith_binding;

/* Such as "0.1.0". */
GEMMSMITH_API const char* gemmsmith_version(void);
/* Why this thread's last failed call failed. The text lasts until the thread's next failure. */
GEMMSMITH_API const char* gemmsmith_last_error(void);

/* ---- Contexts: a device, its kernel library and a cache of plans ---- */

/* `device` is like "hip:0", "cuda:0" or "emu:gfx942"; null means GEMMSMITH_DEVICE, else the first GPU.
 * `library` is a folder; null means GEMMSMITH_LIBRARY. The shipped library serves whatever that lacks. */
GEMMSMITH_API gemmsmith_status gemmsmith_context_create(gemmsmith_context** context, const char* device,
                                                        const char* library);
GEMMSMITH_API void gemmsmith_context_destroy(gemmsmith_context* context);
/* Such as "gfx942" or "sm_90a". */
GEMMSMITH_API const char* gemmsmith_context_architecture(const gemmsmith_context* context);
GEMMSMITH_API gemmsmith_status gemmsmith_context_counter(const gemmsmith_context* context, gemmsmith_counter counter,
                                                         uint64_t* value);

/* For programs that use neither HIP nor CUDA themselves; memory from those serves just as well. A `stream` is a
 * hipStream_t or cudaStream_t, or null for the default one. Copies follow its earlier work, and are done on return. */
GEMMSMITH_API gemmsmith_status gemmsmith_allocate(gemmsmith_context* context, size_t bytes, void** pointer);
GEMMSMITH_API void gemmsmith_free(gemmsmith_context* context, void* pointer);
GEMMSMITH_API gemmsmith_status gemmsmith_upload(gemmsmith_context* context, void* to, const void* from, size_t bytes,
                                                void* stream);
GEMMSMITH_API gemmsmith_status gemmsmith_download(gemmsmith_context* context, void* to, const void* from, size_t bytes,
                                                  void* stream);

/* ---- Tensors: element i lies offset + sum(i[d] * strides[d]) elements from the bound pointer ---- */

/* Null `strides` means packed, with the first dimension fastest. Rank 0 is a scalar. */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_create(gemmsmith_tensor** tensor, gemmsmith_type type, size_t rank,
                                                       const int64_t* sizes, const int64_t* strides, int64_t offset);
/* Packed, with the last dimension fastest. */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_create_row_major(gemmsmith_tensor** tensor, gemmsmith_type type,
                                                                 size_t rank, const int64_t* sizes);
/* A tensor with one more dimension. A null `stride` makes it the slowest, without padding. */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_append(gemmsmith_tensor** result, const gemmsmith_tensor* tensor,
                                                       int64_t size, const int64_t* stride);
/* A tensor with `count` dimensions from `first` made one. Refused across padding. */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_collapse(gemmsmith_tensor** result, const gemmsmith_tensor* tensor,
                                                         size_t first, size_t count);
GEMMSMITH_API void gemmsmith_tensor_destroy(gemmsmith_tensor* tensor);

/* For these, a null tensor reads as one f32. */
GEMMSMITH_API gemmsmith_type gemmsmith_tensor_type(const gemmsmith_tensor* tensor);
GEMMSMITH_API size_t gemmsmith_tensor_rank(const gemmsmith_tensor* tensor);
GEMMSMITH_API const int64_t* gemmsmith_tensor_sizes(const gemmsmith_tensor* tensor);
GEMMSMITH_API const int64_t* gemmsmith_tensor_strides(const gemmsmith_tensor* tensor);
GEMMSMITH_API int64_t gemmsmith_tensor_offset(const gemmsmith_tensor* tensor);
GEMMSMITH_API int64_t gemmsmith_tensor_logical_elements(const gemmsmith_tensor* tensor);
/* From the pointer to the last element, offset and padding included. */
GEMMSMITH_API int64_t gemmsmith_tensor_allocated_elements(const gemmsmith_tensor* tensor);
GEMMSMITH_API int gemmsmith_tensor_equal(const gemmsmith_tensor* left, const gemmsmith_tensor* right);

/* The elements that a dimension's stride leaves free after the next faster dimension. Negative if they overlap. */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_padding(const gemmsmith_tensor* tensor, size_t dimension,
                                                        int64_t* padding);
/* Such as "f16[4, 3] strides [1, 8] offset 2". */
GEMMSMITH_API gemmsmith_status gemmsmith_tensor_text(const gemmsmith_tensor* tensor, const char** text);

/* The shortest shape of which both shapes are regroupings; GEMMSMITH_ERROR_UNSUPPORTED if there is none.
 * `sizes` needs room for the sum of the ranks, and each map for its shape's rank plus one. Axis i of a shape is made
 * of the common axes from map[i] up to map[i + 1]. */
GEMMSMITH_API gemmsmith_status gemmsmith_common_dimensions(size_t first_rank, const int64_t* first, size_t second_rank,
                                                           const int64_t* second, size_t* rank, int64_t* sizes,
                                                           size_t* first_map, size_t* second_map);

/* ---- Operations: they are checked as a whole when a plan is made ---- */

/* A is [m, k, batch...], B is [k, n, batch...], and C and D are [m, n, batch...]. Strides express transposes. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_create_gemm(gemmsmith_operation** operation);
/* `notation` has a letter for each dimension of A, B and D, such as "bhqd,bhkd->bhqk". */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_create_contraction(gemmsmith_operation** operation,
                                                                      const char* notation);
/* Forward, without padding: A is the input [N, C, spatial...], B the filter [K, C, taps...] and D the output
 * [N, K, spatial...]. There are one to three spatial dimensions. Null `strides` or `dilations` means ones. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_create_convolution(gemmsmith_operation** operation,
                                                                      size_t spatial_rank, const int64_t* strides,
                                                                      const int64_t* dilations);
/* From A to D, between any layouts and types. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_create_reorder(gemmsmith_operation** operation);
GEMMSMITH_API void gemmsmith_operation_destroy(gemmsmith_operation* operation);

/* Copies the tensor. Its pointer comes with each execution, under `uid`. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_set_tensor(gemmsmith_operation* operation, gemmsmith_role role,
                                                              int64_t uid, const gemmsmith_tensor* tensor,
                                                              gemmsmith_memory memory);
/* Fixes ALPHA, BETA or a scale to a host value of any type. For one that changes, set a tensor of rank 0. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_set_scalar(gemmsmith_operation* operation, gemmsmith_role role,
                                                              gemmsmith_type type, const void* value);
GEMMSMITH_API gemmsmith_status gemmsmith_operation_set_option(gemmsmith_operation* operation, gemmsmith_option option,
                                                              int64_t value);
/* Takes a name from gemmsmith_plan_candidate, or null to select again. One that does not fit is an error. */
GEMMSMITH_API gemmsmith_status gemmsmith_operation_force_solution(gemmsmith_operation* operation, const char* name);

/* ---- Plans ---- */

/* Selects and loads the kernels, or finds the plan in the context's cache. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_create(gemmsmith_plan** plan, gemmsmith_context* context,
                                                     const gemmsmith_operation* operation);
/* Work that it has enqueued must have ended, and graphs that captured it must not be launched again. */
GEMMSMITH_API void gemmsmith_plan_destroy(gemmsmith_plan* plan);
GEMMSMITH_API size_t gemmsmith_plan_workspace_bytes(const gemmsmith_plan* plan);

/* Enqueues the operation, with one binding for each uid. The workspace is device memory, at any alignment, that belongs
 * to this execution until it ends. With less than the plan asks for, or none, it picks a kernel that needs no more, and
 * works in parts if its copies do not fit. It neither allocates device memory nor synchronises, unless it unpacks
 * or reorders to or from the host.
 * An input that is seen to share memory with D is an error, unless it is C and is D itself. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_execute(const gemmsmith_plan* plan, const gemmsmith_binding* bindings,
                                                      size_t binding_count, void* workspace, size_t workspace_bytes,
                                                      void* stream);

/* The name of the solution that this handle's latest execution ran, or before any, that the plan selected. They differ
 * only if it had less workspace or alignment than planned. Empty for a reorder, and for an empty D. */
GEMMSMITH_API const char* gemmsmith_plan_solution(const gemmsmith_plan* plan);
/* The solutions that fit the plan's operation, best first. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_candidate_count(const gemmsmith_plan* plan, size_t* count);
/* `seconds` is the tuned time, or else the cost model's. Any of the three results may be null. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_candidate(const gemmsmith_plan* plan, size_t index, const char** name,
                                                        size_t* workspace_bytes, double* seconds);
/* For people: the GEMM that the plan runs, its copies, the candidates, and why each other kernel was refused. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_explain(const gemmsmith_plan* plan, const char** text);

/* A blob holds the operation and its solution, for any context of the same architecture that has that solution. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_save(const gemmsmith_plan* plan, const void** blob, size_t* bytes);
GEMMSMITH_API gemmsmith_status gemmsmith_plan_restore(gemmsmith_plan** plan, gemmsmith_context* context,
                                                      const void* blob, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
