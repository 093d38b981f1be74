/* A program that links our BLAS and no other. It exits with 0 if its products are right, also in a forked child. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*, const float*, const int*,
            const float*, const int*, const float*, float*, const int*);
void cblas_zgemm(int, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*,
                 int);

static int products_are_right(void) {
  const int two = 2, three = 3;
  const float a[] = {1, 2, 3, 4}, one = 1, zero = 0;
  float c[] = {NAN, NAN, -1, NAN, NAN};
  sgemm_("n", "T", &two, &two, &two, &one, a, &two, a, &two, &zero, c, &three);

  enum { kRowMajor = 101, kPlain = 111, kConjugate = 113 };
  const double complex z[] = {1 + 2 * I, 3}, alpha = I, beta = 2;
  double complex sum = 1;
  cblas_zgemm(kRowMajor, kPlain, kConjugate, 1, 1, 2, &alpha, z, 2, z, 2, &beta, &sum, 1);
  return c[0] == 10 && c[1] == 14 && c[2] == -1 && c[3] == 14 && c[4] == 20 && sum == 2 + 14 * I;
}

int main(void) {
  if (!products_are_right()) return 1;
  if (fork() == 0) _exit(!products_are_right());
  int status = 1;
  wait(&status);
  return status != 0;
}
