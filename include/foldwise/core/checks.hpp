#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "foldwise/core/errors.hpp"
#include "foldwise/core/types.hpp"

namespace foldwise::detail {

struct Cell {
  Index row = 0;
  Index column = 0;
};

inline bool all_finite(const double* values, Index count) {
  // Adding one to an all-ones exponent carries into the sign bit; without a branch this vectorises.
  std::uint64_t carries = 0;
  for (Index i = 0; i < count; ++i) carries |= magnitude_bits(values[i]) + (std::uint64_t{1} << 52);
  return carries >> 63 == 0;
}

/// The first NaN of x, if any. Refuses an infinity.
inline std::optional<Cell> first_missing(const Matrix& x, std::string_view who) {
  std::optional<Cell> first;
  for (Index column = 0; column < x.cols(); ++column) {
    const double* values = x.data() + column * x.rows();
    if (all_finite(values, x.rows())) continue;
    // Gaps may be anywhere, so this loop has no branch on them.
    const auto infinite = [](double value) { return magnitude_bits(value) == infinity_bits; };
    const Index bad = std::find_if(values, values + x.rows(), infinite) - values;
    if (bad < x.rows()) {
      refuse(who, ": x is ", values[bad], " at row ", bad, ", column ", column,
             ", but every value must be finite");
    }
    const Index row = std::find_if(values, values + x.rows(), is_nan) - values;
    if (!first || row < first->row) first = Cell{row, column};
  }
  return first;
}

[[noreturn]] inline void refuse_missing(std::string_view who, Cell cell) {
  refuse(who, ": x is NaN at row ", cell.row, ", column ", cell.column,
         ", but every value must be finite; to fill gaps, start a Pipeline with Impute");
}

/// Refuses rows that a model or transformer fitted on `columns` columns cannot take.
inline void check_new_rows(const Matrix& x, Index columns, bool takes_missing,
                           std::string_view who) {
  require(x.cols() == columns, who, ": x has ", x.cols(), " columns, but the fit had ", columns);
  const auto missing = first_missing(x, who);
  if (missing && !takes_missing) refuse_missing(who, *missing);
}

/// Refuses a per-row vector of the wrong length, or with a value that is not finite.
inline void check_per_row(const Vector& values, Index rows, std::string_view what) {
  require(values.size() == rows, "Dataset: ", what, " has ", values.size(), " values, but x has ",
          rows, " rows; the two must agree");
  for (Index row = 0; row < rows; ++row) {
    require(is_finite(values[row]), "Dataset: ", what, " is ", values[row], " at row ", row,
            ", but every value must be finite");
  }
}

/// Refuses a finite target that is not the number of a class.
inline void check_classes(const Vector& target, Index classes) {
  for (Index row = 0; row < target.size(); ++row) {
    const double value = target[row];
    require(value >= 0 && value < real(classes) && value == real(static_cast<Index>(value)),
            "Dataset: y is ", value, " at row ", row, ", but the classes are 0 to ", classes - 1);
  }
}

}  // namespace foldwise::detail
