#include "metric/format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace lastbit::accuracy {
namespace {

int binade(double x, const Format& format) {
  return x == 0 ? format.min_exponent : std::max(std::ilogb(x), format.min_exponent);
}

// The number of values from 0 up to |x|, which is also |x|'s encoding.
std::int64_t rank_of(double x, const Format& format) {
  const int fraction_bits = format.precision - 1;
  if (std::isinf(x)) return rank_of(largest(format), format) + 1;
  const std::int64_t binades_below = binade(x, format) - format.min_exponent;
  return (binades_below << fraction_bits) +
         static_cast<std::int64_t>(std::fabs(x) / ulp(x, format));
}

// The codes of the 8- and 16-bit formats.
int sign_bit(const Format& format) { return format.is_float8() ? 0x80 : 0x8000; }

double from_code(int code, const Format& format) {
  const std::int64_t rank = code & (sign_bit(format) - 1);
  const std::int64_t infinity = rank_of(INFINITY, format);
  if (rank > infinity || (rank == infinity && !format.has_infinities)) return NAN;
  const int fraction_bits = format.precision - 1;
  const std::int64_t binades_below = std::max<std::int64_t>((rank >> fraction_bits) - 1, 0);
  const auto significand = static_cast<double>(rank - (binades_below << fraction_bits));
  const int exponent = static_cast<int>(binades_below) + format.min_exponent - fraction_bits;
  const double magnitude = rank == infinity ? INFINITY : std::ldexp(significand, exponent);
  return code == rank ? magnitude : -magnitude;
}

std::int64_t to_code(double x, const Format& format) {
  if (std::isnan(x)) return sign_bit(format) - 1;
  return rank_of(x, format) | (std::signbit(x) ? sign_bit(format) : 0);
}

template <class T>
T read(const std::byte* at) {
  T value{};
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void write(T value, std::byte* at) {
  std::memcpy(at, &value, sizeof value);
}

double read_integer(const std::byte* at, DType dtype) {
  if (dtype == DType::int64) return static_cast<double>(read<std::int64_t>(at));
  if (dtype == DType::int32) return read<std::int32_t>(at);
  if (dtype == DType::int16) return read<std::int16_t>(at);
  return dtype == DType::int8 ? read<std::int8_t>(at) : read<std::uint8_t>(at);
}

template <DType kDType, class Code>
void read_codes(const std::byte* first, std::span<double> values) {
  static const std::vector<float> kTable = [] {
    std::vector<float> table(std::size_t{1} << 8 * sizeof(Code));
    for (int code = 0; code < std::ssize(table); ++code) {
      table[code] = static_cast<float>(from_code(code, format_of(kDType)));
    }
    return table;
  }();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = kTable[read<Code>(first + i * sizeof(Code))];
  }
}

}  // namespace

Format format_of(DType dtype) {
  switch (part_dtype(dtype)) {
    case DType::float8_e4m3fn:
      return oracle::kFloat8E4M3;
    case DType::float8_e5m2:
      return oracle::kFloat8E5M2;
    case DType::float16:
      return oracle::kFloat16;
    case DType::bfloat16:
      return oracle::kBFloat16;
    case DType::float32:
      return oracle::kFloat32;
    default:
      return oracle::kFloat64;
  }
}

double largest(const Format& format) {
  const double gap = std::ldexp(format.has_infinities ? 1 : 2, 1 - format.precision);
  return std::ldexp(2 - gap, format.max_exponent);
}

double least_normal(const Format& format) { return std::ldexp(1, format.min_exponent); }

double least_subnormal(const Format& format) { return ulp(0, format); }

double ulp(double x, const Format& format) {
  return std::ldexp(1, binade(x, format) - format.precision + 1);
}

double round_or_overflow(double x, const Format& format) {
  if (!std::isfinite(x)) return x;
  const double spacing = ulp(x, format);
  const double rounded = std::nearbyint(x / spacing) * spacing;
  return std::fabs(rounded) > largest(format) ? std::copysign(INFINITY, x) : rounded;
}

double round_to(double x, const Format& format) {
  const double rounded = round_or_overflow(x, format);
  return format.has_infinities || !std::isinf(rounded) ? rounded
                                                       : std::copysign(largest(format), x);
}

double distance(double a, double b, const Format& format) {
  const std::int64_t from = rank_of(a, format);
  const std::int64_t to = rank_of(b, format);
  if (std::signbit(a) == std::signbit(b)) return static_cast<double>(std::abs(to - from));
  return static_cast<double>(from) + static_cast<double>(to);
}

bool is_value_of(DType dtype, double x) {
  if (!is_integral(dtype)) return std::isnan(x) || round_to(x, format_of(dtype)) == x;
  if (!(std::fabs(x) < 0x1p53) || (dtype == DType::boolean && x != 0 && x != 1)) return false;
  std::array<std::byte, 8> stored{};
  write_element(x, stored.data(), dtype);
  return read_element(stored.data(), dtype) == x;
}

double read_element(const std::byte* at, DType dtype) {
  if (dtype == DType::float64) return read<double>(at);
  if (dtype == DType::float32) return read<float>(at);
  if (is_integral(dtype)) return read_integer(at, dtype);
  const int code = is_float8(dtype) ? read<std::uint8_t>(at) : read<std::uint16_t>(at);
  return from_code(code, format_of(dtype));
}

void write_element(double value, std::byte* at, DType dtype) {
  if (dtype == DType::float64) return write(value, at);
  if (dtype == DType::float32) return write(static_cast<float>(value), at);
  const std::int64_t code =
      is_integral(dtype) ? static_cast<std::int64_t>(value) : to_code(value, format_of(dtype));
  // The low bytes come first.
  std::memcpy(at, &code, item_size(dtype));
}

void read_elements(const std::byte* first, DType dtype, std::span<double> values) {
  if (dtype == DType::float64) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = read<double>(first + 8 * i);
  } else if (dtype == DType::float32) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = read<float>(first + 4 * i);
  } else if (dtype == DType::float16) {
    read_codes<DType::float16, std::uint16_t>(first, values);
  } else if (dtype == DType::bfloat16) {
    read_codes<DType::bfloat16, std::uint16_t>(first, values);
  } else if (dtype == DType::float8_e4m3fn) {
    read_codes<DType::float8_e4m3fn, std::uint8_t>(first, values);
  } else {
    read_codes<DType::float8_e5m2, std::uint8_t>(first, values);
  }
}

void write_elements(std::span<const double> values, std::byte* first, DType dtype) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    write_element(values[i], first + i * item_size(dtype), dtype);
  }
}

std::string hex(long double x) {
  if (std::isnan(x)) return "nan";
  const std::string sign = std::signbit(x) ? "-" : "";
  if (std::isinf(x)) return sign + "inf";
  if (x == 0) return sign + "0x0p+0";
  // printf's %La starts with any digit up to f, which would not line up with the doubles beside it.
  const int exponent = std::ilogb(x);
  std::string digits;
  for (long double rest = std::ldexp(std::fabs(x), -exponent) - 1; rest != 0;) {
    const auto digit = static_cast<int>(rest * 16);
    digits += "0123456789abcdef"[digit];
    rest = rest * 16 - digit;
  }
  return sign + (digits.empty() ? "0x1" : "0x1.") + digits + (exponent < 0 ? "p" : "p+") +
         std::to_string(exponent);
}

template <class Real>
std::pair<Real, std::string_view> leading_number(const char* text) {
  static const auto kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  const Real value =
      std::is_same_v<Real, double> ? strtod_l(text, &end, kPlain) : strtold_l(text, &end, kPlain);
  return {value, end};
}

template std::pair<double, std::string_view> leading_number(const char*);
template std::pair<long double, std::string_view> leading_number(const char*);

std::optional<double> parse_number(const std::string& text) {
  const auto [value, rest] = leading_number<double>(text.c_str());
  return text.empty() || !rest.empty() ? std::nullopt : std::optional(value);
}

std::string decimal(double x, const Format& format) {
  if (!std::isfinite(x)) return hex(x);
  std::array<char, 40> text{};
  double shortest = x;
  // In float8 the fewest digits mislead, as 450 does for 448, and the exact value is short.
  for (int digits = 1; digits < 17 && !format.is_float8(); ++digits) {
    const char* end =
        std::to_chars(text.begin(), text.end(), x, std::chars_format::general, digits).ptr;
    double parsed = 0;
    std::from_chars(text.data(), end, parsed);
    if (round_to(parsed, format) == x) {
      shortest = parsed;
      break;
    }
  }
  return {text.data(),
          std::to_chars(text.begin(), text.end(), shortest, std::chars_format::general).ptr};
}

}  // namespace lastbit::accuracy
