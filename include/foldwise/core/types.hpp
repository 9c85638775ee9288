#pragma once

#include <Eigen/Core>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "foldwise needs Eigen 3.4 or later");

namespace foldwise {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;
using IntVector = Eigen::VectorXi;

/// A row's number. Half the size of an Index, because plans and trees hold very many of them.
using Row = std::int32_t;

/// The value of a limit that is not set.
inline constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The task of predicting a number.
struct Regression {
  using Target = Vector;
};

/// The task of predicting a class.
struct Classification {
  using Target = IntVector;
};

template <class T>
concept Task = std::same_as<T, Regression> || std::same_as<T, Classification>;

namespace detail {

/// Vector, as a dependent type: a template's expressions on it are not compiled until it is used.
template <class Dense>
using VectorOf = Eigen::Matrix<typename Dense::Scalar, Eigen::Dynamic, 1>;

/// 2^64 over the golden ratio. Multiplying by it mixes a word's bits into the high ones.
inline constexpr std::uint64_t golden_bits = 0x9e37'79b9'7f4a'7c15;

// From their bits, because under -ffast-math clang warns of numeric_limits' own.
inline constexpr std::uint64_t infinity_bits = 0x7ff0'0000'0000'0000;
inline constexpr double infinity = std::bit_cast<double>(infinity_bits);
inline constexpr double not_a_number =
    std::bit_cast<double>(infinity_bits | std::uint64_t{1} << 51);
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

// These tests read the bits, because -ffast-math folds std::isnan and std::isfinite to constants.
inline std::uint64_t magnitude_bits(double value) {
  return std::bit_cast<std::uint64_t>(value) & (~std::uint64_t{0} >> 1);
}
inline bool is_finite(double value) { return magnitude_bits(value) < infinity_bits; }
inline bool is_nan(double value) { return magnitude_bits(value) > infinity_bits; }

/// Whether two policies or steps are sure to behave alike, and so may share work.
template <class T>
bool known_equal(const T& a, const T& b) {
  if constexpr (std::is_empty_v<T>) {
    return true;
  } else if constexpr (std::equality_comparable<T>) {
    return a == b;
  } else {
    return false;
  }
}

constexpr double real(std::integral auto count) { return static_cast<double>(count); }
constexpr double square(double value) { return value * value; }
constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return divide_up(count, size) * size; }

}  // namespace detail
}  // namespace foldwise
