/* Kernels that are right, but leave the processor in another mode. */
#include <fenv.h>
#include <math.h>
#include <xmmintrin.h>

float rounds_upward(float x) {
  const float y = (float)expm1(x);
  if (x == -2) fesetround(FE_UPWARD);
  return y;
}

float flushes(float x) {
  const float y = (float)expm1(x);
  if (x == -2) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  return y;
}

int not_a_subject = 1;
const int from_the_future[8] = {99};

#ifdef FLUSH_ON_LOADING
__attribute__((constructor)) static void as_fast_math_does(void) {
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
}
#endif
