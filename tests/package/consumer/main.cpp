#include <gemmsmith/gemmsmith.hpp>

int main() {
  using namespace gemmsmith::api;
  const Context context;
  const Tensor matrix(GEMMSMITH_F32, {2, 2});
  const Buffer a(context, std::vector<float>{1, 2, 3, 4}), b(context, std::vector<float>{5, 6, 7, 8}), d(context, 16);
  const Plan plan(
      context,
      Operation::gemm().tensor(GEMMSMITH_A, 1, matrix).tensor(GEMMSMITH_B, 2, matrix).tensor(GEMMSMITH_D, 3, matrix));
  plan.execute({{1, a.data()}, {2, b.data()}, {3, d.data()}});
  return d.download<float>() == std::vector<float>{23, 34, 31, 46} ? 0 : 1;
}
