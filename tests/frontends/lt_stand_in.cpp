// Stands in for cuBLAS, cuBLASLt and hipBLASLt where they are not installed. Descriptors are bags of attributes.

#include "tests/frontends/lt_stand_in.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <map>

namespace {

using std::int64_t;
using std::size_t;

struct Value {
  size_t size;
  int64_t bits;
};
using Object = std::map<int, Value>;

constexpr int kInvalid = 7;
bool is_rocm_6 = false;

int create(Object** object, const Object& attributes) {
  *object = new Object(attributes);
  return 0;
}

int destroy(Object* object) {
  delete object;
  return 0;
}

int set(Object* object, int number, const void* value, size_t size) {
  if (value == nullptr || (is_rocm_6 && number >= 102 && size < sizeof(void*))) return kInvalid;
  (*object)[number] = {size, 0};
  std::memcpy(&(*object)[number].bits, value, size);
  return 0;
}

int get(const Object* object, int number, void* value, size_t size, size_t* written) {
  if (!object->contains(number)) return kInvalid;
  *written = object->at(number).size;
  if (size != 0 && size != *written) return kInvalid;
  if (size != 0) std::memcpy(value, &object->at(number).bits, size);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
#define ALIAS(name, parameters, result) \
  extern "C" int name parameters { return result; }
#define OBJECT_FUNCTIONS(stem)                                                                                 \
  ALIAS(stem##Destroy, (Object * object), destroy(object))                                                     \
  ALIAS(stem##SetAttribute, (Object * object, int at, void* value, size_t size), set(object, at, value, size)) \
  ALIAS(stem##GetAttribute, (Object * object, int at, void* value, size_t size, size_t* written),              \
        get(object, at, value, size, written))

ALIAS(cublasGetStream_v2, (CublasHandle * handle, void** stream), (*stream = handle->stream, 0))
ALIAS(cublasSetStream_v2, (CublasHandle * handle, void* stream), (handle->stream = stream, 0))
ALIAS(cublasGetPointerMode_v2, (CublasHandle * handle, int* mode), (*mode = handle->pointer_mode, 0))
ALIAS(cublasGetMathMode, (CublasHandle * handle, int* mode), (*mode = handle->math_mode, 0))
ALIAS(cublasGetSmCountTarget, (CublasHandle * handle, int* count), (*count = handle->multiprocessors, 0))
ALIAS(cublasSetWorkspace_v2, (), 0)
ALIAS(cublasDestroy_v2, (), 0)
ALIAS(cublasSgemm_v2, (), kPassedOn + RELEASE)
ALIAS(cublasGemmEx, (), kPassedOn + RELEASE)
ALIAS(cublasLtMatmul, (), kPassedOn + RELEASE)

OBJECT_FUNCTIONS(cublasLtMatmulDesc)
OBJECT_FUNCTIONS(cublasLtMatrixLayout)
OBJECT_FUNCTIONS(cublasLtMatmulPreference)
ALIAS(cublasLtMatmulPreferenceCreate, (Object * *preference), create(preference, {{3, {4, 7}}}))

extern "C" int cublasLtMatmulDescCreate(Object** descriptor, int compute, int scale) {
  Object attributes{{0, {4, compute}}, {1, {4, scale}}, {7, {4, 1}},
                    {22, {4, -1}},     {26, {4, -1}},   {kFutureAttribute, {4, 5}}};
  for (const int number : {2, 3, 4, 15, 31, 32}) attributes[number] = {4, 0};
  for (const int number : {8, 10, 11, 12, 13, 17, 18, 19, 20, 21, 23, 24}) attributes[number] = {8, 0};
  return create(descriptor, attributes);
}

extern "C" int cublasLtMatrixLayoutCreate(Object** layout, int type, int64_t rows, int64_t columns, int64_t ld) {
  return create(layout, {{0, {4, type}},
                         {1, {4, 0}},
                         {2, {8, rows}},
                         {3, {8, columns}},
                         {4, {8, ld}},
                         {5, {4, 1}},
                         {6, {8, 0}},
                         {7, {8, 0}}});
}

/// Its algorithm holds the preference's mask.
extern "C" int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, Object* preference, int,
                                              std::array<int64_t, 12>* result, int* found) {
  *result = {preference->at(3).bits};
  *found = 1;
  return 0;
}

ALIAS(stand_in_for_rocm_6, (bool is_old), (is_rocm_6 = is_old, 0))
OBJECT_FUNCTIONS(hipblasLtMatmulDesc)
OBJECT_FUNCTIONS(hipblasLtMatrixLayout)
ALIAS(hipblasLtMatmulDescCreate, (Object * *descriptor), create(descriptor, {}))
ALIAS(hipblasLtMatrixLayoutCreate, (Object * *layout, int, int64_t rows), create(layout, {{4, {8, rows}}}))
// NOLINTNEXTLINE(bugprone-reserved-identifier): hipblaslt_ext::copyMatmul
ALIAS(_ZN13hipblaslt_ext10copyMatmulEP27hipblasLtMatmulDescOpaque_tS1_, (Object * from, Object* to), (*to = *from, 0))

extern "C" int hipblasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, Object* d, void*, int,
                                               std::array<int64_t, 7>* result, int* found) {
  *result = {1234};
  *found = d->at(4).bits != kRowsWithoutKernel;
  return 0;
}

extern "C" int hipblasLtMatmul(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
                               void* algorithm) {
  return kPassedOn + (algorithm != nullptr ? kWithAlgorithm : 0);
}
#pragma GCC visibility pop
