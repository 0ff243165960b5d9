#include "cuda/runtime.h"

#include <cstdio>

#include "cuda/status.cuh"

namespace lastbit::cuda {
namespace {

// Built like every other kernel, so it loads wherever they do.
__global__ void probe() {}

// For destructors, which cannot throw. At exit the runtime may have gone first, taking all with it.
void warn(cudaError_t status, const char* doing) {
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  std::fprintf(stderr, "lastbit: CUDA failed while %s: %s\n", doing, cudaGetErrorString(status));
}

using Event = std::shared_ptr<CUevent_st>;

Event record(cudaStream_t stream, unsigned flags) {
  cudaEvent_t handle = nullptr;
  check(cudaEventCreateWithFlags(&handle, flags), "creating an event");
  const Event event(handle,
                    [](cudaEvent_t old) { warn(cudaEventDestroy(old), "freeing an event"); });
  check(cudaEventRecord(handle, stream), "recording an event");
  return event;
}

std::optional<std::string> find_obstacle() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    return text("no usable GPU or driver was found (", cudaGetErrorName(status), ")");
  }
  cudaFuncAttributes attributes{};
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, probe); status != cudaSuccess) {
    return text("the kernels do not load on this GPU (", cudaGetErrorName(status),
                "); build with CUDAARCHS=native");
  }
  return {};
}

void free_on(const Device& device, void* memory) {
  int current = device.index;
  warn(cudaGetDevice(&current), "finding the current GPU");
  if (current != device.index) warn(cudaSetDevice(device.index), "selecting a GPU");
  warn(cudaFreeAsync(memory, static_cast<cudaStream_t>(device.stream)), "freeing memory");
  if (current != device.index) warn(cudaSetDevice(current), "restoring the current GPU");
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(text("CUDA failed while ", doing, ": ", cudaGetErrorString(status)));
}

DeviceScope::DeviceScope(const Device& device) : device_(device) {
  check(cudaGetDevice(&previous_), "finding the current GPU");
  if (previous_ != device.index) check(cudaSetDevice(device.index), "selecting a GPU");
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_.index) warn(cudaSetDevice(previous_), "restoring the current GPU");
}

bool is_built() { return true; }

const std::optional<std::string>& unavailable_reason() {
  static const std::optional<std::string> reason = find_obstacle();
  return reason;
}

std::string device_name(int index) {
  require();
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the GPU's name");
  return properties.name;
}

std::shared_ptr<void> allocate(const Device& device, std::size_t bytes) {
  require();
  if (bytes == 0) return {};
  const DeviceScope scope(device);
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, bytes, scope.stream()), "allocating memory");
  return {memory, [device](void* old) { free_on(device, old); }};
}

void copy(const Device& device, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const DeviceScope scope(device);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, scope.stream()), "copying");
}

void synchronize(const Device& device) {
  const DeviceScope scope(device);
  check(cudaStreamSynchronize(scope.stream()), "waiting for a stream");
}

void synchronize_all(const Device& device) {
  const DeviceScope scope(device);
  check(cudaDeviceSynchronize(), "waiting for the GPU");
}

void order_before(const Device& device, void* other_stream) {
  const DeviceScope scope(device);
  const Event done = record(scope.stream(), cudaEventDisableTiming);
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(other_stream), done.get()),
        "ordering streams");
}

double seconds_on_device(const Device& device, const std::function<void()>& queue_work) {
  const DeviceScope scope(device);
  const Event start = record(scope.stream(), cudaEventDefault);
  queue_work();
  const Event stop = record(scope.stream(), cudaEventDefault);
  check(cudaEventSynchronize(stop.get()), "waiting for an event");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading the time");
  return milliseconds / 1000.0;
}

}  // namespace lastbit::cuda
