/* The C interface through which lastbit calls a kernel in a shared library. Export a variable of
 * type lastbit_subject, and pass `--subject ./library.so:variable`. Nothing needs to be linked.
 *
 * Later versions only append fields, so a library built against this one keeps working. */
#ifndef LASTBIT_SUBJECT_H
#define LASTBIT_SUBJECT_H

#include <dlpack/dlpack.h>
#include <stdint.h>

#define LASTBIT_ABI_VERSION 1

/* Declares the variable, so that it is exported under its plain name from C or C++. */
#ifdef __cplusplus
#define LASTBIT_SUBJECT \
  extern "C" __attribute__((visibility("default"))) const struct lastbit_subject
#else
#define LASTBIT_SUBJECT __attribute__((visibility("default"))) const struct lastbit_subject
#endif

/* Everything here is valid only during the call. The inputs and the output have one dtype. Strides
 * are always given, count elements and may be negative. Their byte_offset is 0. */
struct lastbit_call {
  const char* op;
  /* In the order of `lastbit list`. They may need broadcasting, as docs/ops.md says. */
  const DLTensor* inputs;
  /* Allocated, with the result's shape. */
  const DLTensor* output;
  /* Each of these three matters only to an op that takes it. Negative dims count from the end. */
  const int64_t* dim;
  const char* reduction;
  int32_t keepdim;
  int32_t input_count;
  int32_t dim_count;
  /* Read these only for an op that takes them: a lastbit that lacks the op lacks them too. */
  int32_t unsafe;
  double beta;
  double correction;
  const char* reduce;
  /* One of the two is NULL, and the other holds int32 or int64 on the inputs' device. */
  const DLTensor* lengths;
  const DLTensor* offsets;
  int64_t axis;
  /* Or NULL. */
  const double* initial;
};

struct lastbit_subject {
  /* LASTBIT_ABI_VERSION. */
  int32_t abi_version;
  /* kDLCPU, or kDLCUDA for tensors on GPU 0. GPU work must be finished, or queued on the legacy
   * default stream, when `run` returns. */
  int32_t device_type;
  /* Nonzero for each op and dtype that `run` computes. */
  int (*offers)(const char* op, DLDataType dtype);
  /* Returns NULL, or an error message that stays valid until the next call. */
  const char* (*run)(const struct lastbit_call* call);
};

#endif
