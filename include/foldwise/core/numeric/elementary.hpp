#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <limits>
#include <numbers>

#include "foldwise/core/numeric/simd.hpp"

// exp and log of a pack, to a relative error of about 1e-15 in double and 2e-7 in float.
namespace foldwise::detail {

/// The layout of a floating-point number.
template <std::floating_point Scalar>
struct Format {
  using Integer = typename Pack<Scalar>::Integer;
  static constexpr bool wide = std::same_as<Scalar, double>;
  static constexpr int fraction = std::numeric_limits<Scalar>::digits - 1;
  static constexpr Integer bias = std::numeric_limits<Scalar>::max_exponent - 1;
  static constexpr Integer exponents = 2 * bias + 1;
  /// Adding this to a number of moderate size rounds it, and leaves the integer in the low bits.
  static constexpr Scalar shift = static_cast<Scalar>(Integer{3} << (fraction - 1));
};

/// The first Count terms of a power series, an odd number. Horner's rule runs on the even and the
/// odd powers apart, which halves the chain of dependent steps.
template <int Count, std::floating_point Scalar, std::size_t Known>
  requires(Count % 2 == 1)
[[gnu::always_inline]] inline Pack<Scalar> horner(const Pack<Scalar>& x,
                                                  const std::array<double, Known>& series) {
  using P = Pack<Scalar>;
  const P squared = x * x;
  P even = P::all(static_cast<Scalar>(series[Count - 1]));
  P odd = P::all(static_cast<Scalar>(series[Count - 2]));
#pragma GCC unroll 8
  for (std::size_t i = Count - 1; i > 0; i -= 2) {
    even = mul_add(even, squared, P::all(static_cast<Scalar>(series[i - 2])));
    if (i > 2) odd = mul_add(odd, squared, P::all(static_cast<Scalar>(series[i - 3])));
  }
  return mul_add(odd, x, even);
}

/// e^x for x <= 0. It stops at e^-700, or e^-30 in float, which keeps later products out of the
/// subnormals.
template <std::floating_point Scalar>
[[gnu::always_inline]] inline Pack<Scalar> exp_of_negative(const Pack<Scalar>& argument) {
  using P = Pack<Scalar>;
  using F = Format<Scalar>;
  // x = k ln 2 + r with |r| <= ln 2 / 2.
  const P x = max(argument, P::all(F::wide ? -700 : -30));
  const P shifted = mul_add(x, P::all(std::numbers::log2e_v<Scalar>), P::all(F::shift));
  // Taking k from the bits stops -ffast-math from cancelling the shift.
  const auto bits = reinterpret_cast<typename P::Bits>(shifted.lanes);
  const auto magnitude = bits & std::numeric_limits<typename F::Integer>::max();
  const P k = P{reinterpret_cast<typename P::Lanes>(magnitude)} - P::all(F::shift);
  P r = mul_add(k, P::all(static_cast<Scalar>(-6.93147180369123816490e-01)), x);
  // ln 2 is in two parts so that k times the first is exact.
  if constexpr (F::wide) r = mul_add(k, P::all(-1.90821492927058770002e-10), r);
  constexpr std::array taylor{1.0,
                              1.0,
                              1.0 / 2,
                              1.0 / 6,
                              1.0 / 24,
                              1.0 / 120,
                              1.0 / 720,
                              1.0 / 5040,
                              1.0 / 40320,
                              1.0 / 362880,
                              1.0 / 3628800,
                              1.0 / 39916800,
                              1.0 / 479001600};
  const auto power_of_two = ((bits + F::bias) & F::exponents) << F::fraction;
  return horner<(F::wide ? 13 : 7)>(r, taylor) *
         P{reinterpret_cast<typename P::Lanes>(power_of_two)};
}

/// ln(1 + x) for x >= 0, accurate for tiny x too.
template <std::floating_point Scalar>
[[gnu::always_inline]] inline Pack<Scalar> log_one_plus(const Pack<Scalar>& x) {
  using P = Pack<Scalar>;
  using F = Format<Scalar>;
  using Natural = std::make_unsigned_t<typename F::Integer>;
  using Naturals [[gnu::vector_size(32)]] = Natural;
  // 1 + x = 2^k m with m within a factor sqrt 2 of 1, and ln m = 2 atanh((m - 1) / (m + 1)).
  const P one = P::all(1);
  const auto exponent =
      reinterpret_cast<Naturals>(((one + x) * P::all(std::numbers::sqrt2_v<Scalar>)).lanes) &
      (Natural{F::exponents} << F::fraction);
  const P power{reinterpret_cast<typename P::Lanes>(exponent)};
  const auto biased = exponent >> F::fraction | std::bit_cast<Natural>(F::shift);
  const P k = P{reinterpret_cast<typename P::Lanes>(biased)} - P::all(F::shift + F::bias);
  const P s = (x + (one - power)) / (x + (one + power));
  constexpr std::array series{2.0,      2.0 / 3,  2.0 / 5,  2.0 / 7, 2.0 / 9,
                              2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17};
  return mul_add(s, horner<(F::wide ? 9 : 5)>(s * s, series),
                 k * P::all(std::numbers::ln2_v<Scalar>));
}

}  // namespace foldwise::detail
