// The formats' arithmetic facts and encodings, written apart from the kernels' own conversions.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "lastbit/dtype.h"
#include "oracle/oracle.h"

namespace lastbit::accuracy {

using oracle::Format;

/// For a complex dtype, the format of its parts.
Format format_of(DType dtype);

double largest(const Format& format);
double least_normal(const Format& format);
double least_subnormal(const Format& format);

/// The spacing of the format's values at the finite x.
double ulp(double x, const Format& format);

/// To nearest, ties to even. What overflows gives an infinity, even if the format has none.
double round_or_overflow(double x, const Format& format);

/// The same, but always a value of the format: one without infinities gives its largest.
double round_to(double x, const Format& format);

/// How many values of the format apart two of them are, counting the zeros as one.
double distance(double a, double b, const Format& format);

/// Whether an element of this real or integral dtype can hold x. Integers must be below 2^53, as
/// far as doubles count exactly.
bool is_value_of(DType dtype, double x);

/// Reads and writes one element of a real or integral dtype. The value must be one of the dtype's.
double read_element(const std::byte* at, DType dtype);
void write_element(double value, std::byte* at, DType dtype);

/// Likewise for elements of a real dtype that lie side by side.
void read_elements(const std::byte* first, DType dtype, std::span<double> values);
void write_elements(std::span<const double> values, std::byte* first, DType dtype);

/// As "-0x1.8p+3", "inf" or "nan".
std::string hex(long double x);

/// The decimal or hex number that the text starts with, whatever the locale, and the text's rest.
template <class Real>
std::pair<Real, std::string_view> leading_number(const char* text);

/// Nothing unless the whole text is such a number.
std::optional<double> parse_number(const std::string& text);

/// With the fewest digits that identify x among the format's values.
std::string decimal(double x, const Format& format);

}  // namespace lastbit::accuracy
