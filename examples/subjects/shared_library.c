/* A shared library with a subject of each kind:
 *
 *   cc -O2 -shared -fPIC -I "$(python -c 'import lastbit; print(lastbit.get_include())')" \
 *     examples/subjects/shared_library.c -o example.so -lm
 *   lastbit check sigmoid --subject ./example.so:plain_sigmoid --ulps 1
 *   lastbit check softmax --subject ./example.so:strided_softmax --ulps 1
 */
#include <lastbit/subject.h>
#include <math.h>
#include <string.h>

/* A function of one number needs no header. */
float plain_sigmoid(float x) { return (float)(1 / (1 + exp(-(double)x))); }

static void softmax_row(const float* x, int64_t x_step, float* y, int64_t y_step, int64_t length) {
  double peak = -INFINITY;
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) peak = fmax(peak, x[i * x_step]);
  for (int64_t i = 0; i < length; ++i) sum += exp(x[i * x_step] - peak);
  for (int64_t i = 0; i < length; ++i) y[i * y_step] = (float)(exp(x[i * x_step] - peak) / sum);
}

/* Walks over every dim from `next` on but `along`, and computes the row at each place. */
static void softmax_rows(const DLTensor* in, const float* x, const DLTensor* out, float* y,
                         int along, int next) {
  if (next == in->ndim) {
    softmax_row(x, in->strides[along], y, out->strides[along], in->shape[along]);
    return;
  }
  for (int64_t i = 0; i < (next == along ? 1 : in->shape[next]); ++i) {
    softmax_rows(in, x + i * in->strides[next], out, y + i * out->strides[next], along, next + 1);
  }
}

static int offers(const char* op, DLDataType dtype) {
  return strcmp(op, "softmax") == 0 && dtype.code == kDLFloat && dtype.bits == 32;
}

static const char* run(const struct lastbit_call* call) {
  const DLTensor* in = &call->inputs[0];
  if (in->ndim == 0) {
    softmax_row(in->data, 0, call->output->data, 0, 1);
  } else {
    const int along = (int)((call->dim[0] + in->ndim) % in->ndim);
    softmax_rows(in, in->data, call->output, call->output->data, along, 0);
  }
  return NULL;
}

LASTBIT_SUBJECT strided_softmax = {LASTBIT_ABI_VERSION, kDLCPU, offers, run};
