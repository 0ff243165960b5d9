#include <lastbit/ops.h>
#include <lastbit/tensors.h>

#include <iostream>

int main() {
  float logits[] = {0, -20};
  const auto x = lastbit::Tensor::view(logits, lastbit::DType::float32, {2});
  const lastbit::Tensor y = lastbit::log_softmax(x, -1);
  std::cout << y << '\n';

  // -log(1 + e^-20), where the usual formula gives 0.
  const double first = std::get<double>(lastbit::item(lastbit::narrow(y, 0, 0, 1)));
  return first == -2.0611537e-9F ? 0 : 1;
}
