#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/float_mode.h"
#include "core/text.h"
#include "tensor/elements.h"

namespace lastbit {
namespace {

constexpr int kPrecision = 4;
constexpr std::int64_t kThreshold = 1000;
constexpr std::int64_t kEdgeItems = 3;
constexpr std::int64_t kLineWidth = 80;
constexpr std::string_view kOpening = "tensor(";
constexpr std::int64_t kIndent = kOpening.size();
constexpr std::int64_t kEllipsis = -1;

std::string aligned(const std::string& word, std::size_t width) {
  return std::string(width - std::min(width, word.size()), ' ') + word;
}

// One notation and one width for some real numbers, chosen by those that are finite and nonzero.
class Notation {
 public:
  explicit Notation(std::vector<double> values) {
    std::erase_if(values, [](double x) { return x == 0 || !std::isfinite(x); });
    if (values.empty()) return;
    const auto [least, greatest] =
        std::ranges::minmax(values, {}, [](double x) { return std::fabs(x); });
    is_scientific_ =
        std::fabs(greatest / least) > 1000 || std::fabs(greatest) > 1e8 || std::fabs(least) < 1e-4;
    is_whole_ = std::ranges::all_of(values, [](double x) { return x == std::ceil(x); });
    for (const double x : values) width_ = std::max(width_, bare(x).size());
  }

  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] std::string bare(double x) const {
    if (!std::isfinite(x)) return std::isnan(x) ? "nan" : x > 0 ? "inf" : "-inf";
    if (is_scientific_) return text(std::scientific, std::setprecision(kPrecision), x);
    return text(std::fixed, std::showpoint, std::setprecision(is_whole_ ? 0 : kPrecision), x);
  }

 private:
  bool is_scientific_ = false;
  bool is_whole_ = true;
  std::size_t width_ = 1;
};

struct Entries {
  std::vector<std::string> words;
  /// What a line counts for each, without its separator.
  std::size_t width = 1;
};

Entries integer_entries(const std::vector<Scalar>& values) {
  Entries entries;
  for (const Scalar& value : values) {
    const bool* truth = std::get_if<bool>(&value);
    entries.words.push_back(truth ? (*truth ? "True" : "False")
                                  : text(std::get<std::int64_t>(value)));
    entries.width = std::max(entries.width, entries.words.back().size());
  }
  for (std::string& word : entries.words) word = aligned(word, entries.width);
  return entries;
}

Entries floating_entries(const std::vector<Scalar>& values, bool has_imaginary) {
  std::vector<double> real;
  std::vector<double> imag;
  for (const Scalar& value : values) {
    real.push_back(to_complex(value).real());
    imag.push_back(to_complex(value).imag());
  }
  const Notation first(real);
  const Notation second(imag);
  Entries entries{{}, first.width() + (has_imaginary ? second.width() + 1 : 0)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string& word = entries.words.emplace_back(aligned(first.bare(real[i]), first.width()));
    if (!has_imaginary) continue;
    const std::string part = second.bare(imag[i]);
    word += text(part.starts_with('-') ? "" : "+", part, 'j');
  }
  return entries;
}

// The nested brackets of a tensor that has elements.
class Body {
 public:
  explicit Body(const Tensor& tensor) : tensor_(tensor) {
    std::vector<Scalar> values;
    collect(0, tensor.data(), values);
    entries_ = is_integral(tensor.dtype()) ? integer_entries(values)
                                           : floating_entries(values, is_complex(tensor.dtype()));
  }

  // Takes the entries in turn.
  std::string block(std::size_t dim = 0) {
    if (dim == tensor_.rank()) return entries_.words[taken_++];
    const bool is_last = dim + 1 == tensor_.rank();
    const std::int64_t indent = kIndent + std::int64_t(dim);
    const std::int64_t per_line =
        is_last
            ? std::max<std::int64_t>((kLineWidth - indent) / std::int64_t(entries_.width + 2), 1)
            : 1;
    const std::string line_break =
        std::string(is_last ? 1 : tensor_.rank() - dim - 1, '\n') + std::string(indent + 1, ' ');
    std::string lines = "[";
    std::int64_t count = 0;
    for (const std::int64_t index : shown(dim)) {
      if (count > 0) lines += count % per_line == 0 ? "," + line_break : ", ";
      lines += index != kEllipsis ? block(dim + 1) : is_last ? " ..." : "...";
      ++count;
    }
    return lines + "]";
  }

 private:
  [[nodiscard]] std::vector<std::int64_t> shown(std::size_t dim) const {
    const std::int64_t size = tensor_.shape()[dim];
    const bool is_summarised = tensor_.numel() > kThreshold && size > 2 * kEdgeItems;
    std::vector<std::int64_t> indices;
    for (std::int64_t index = 0; index < size; ++index) {
      if (is_summarised && index == kEdgeItems) {
        indices.push_back(kEllipsis);
        index = size - kEdgeItems;
      }
      indices.push_back(index);
    }
    return indices;
  }

  void collect(std::size_t dim, std::byte* at, std::vector<Scalar>& values) const {
    if (dim == tensor_.rank()) {
      return values.push_back(
          item(Tensor::view(at, tensor_.dtype(), {}).located_on(tensor_.device())));
    }
    for (const std::int64_t index : shown(dim)) {
      if (index != kEllipsis) collect(dim + 1, at + index * byte_stride(tensor_, dim), values);
    }
  }

  const Tensor& tensor_;
  Entries entries_;
  std::size_t taken_ = 0;
};

std::vector<std::string> suffixes(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const bool is_empty = tensor.numel() == 0;
  const bool is_evident =
      !is_empty && (dtype == DType::complex64 || dtype == DType::int64 || dtype == DType::boolean);
  std::vector<std::string> found;
  if (tensor.device().is_cuda()) found.push_back(text("device='cuda:", tensor.device().index, "'"));
  if (is_empty && tensor.rank() != 1) found.push_back("size=" + to_string(tensor.shape()));
  if (dtype != DType::float32 && !is_evident) found.push_back(text("dtype=", name(dtype)));
  return found;
}

}  // namespace

std::string format_tensor(const Tensor& tensor) {
  const StandardFloatMode mode;
  std::string lines = text(kOpening, tensor.numel() == 0 ? "[]" : Body(tensor).block());
  // PyTorch counts the elements' last line as two longer than it is.
  std::int64_t used = std::ssize(lines) - std::int64_t(lines.rfind('\n') + 1) + 2;
  for (const std::string& suffix : suffixes(tensor)) {
    const bool fits = used + std::ssize(suffix) + 2 <= kLineWidth;
    lines += text(',', fits ? " " : '\n' + std::string(kIndent, ' '), suffix);
    used = (fits ? used + 2 : kIndent) + std::ssize(suffix);
  }
  return lines + ")";
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << format_tensor(tensor);
}

}  // namespace lastbit
