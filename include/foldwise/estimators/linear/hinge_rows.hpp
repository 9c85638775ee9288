#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "foldwise/core/numeric/scaling.hpp"
#include "foldwise/estimators/linear/hinge_vectors.hpp"

// The hinge solver minimises ½ Σ Pⱼθⱼ² + Σ wᵢ max(0, uᵢ). A row's z is its sign times a one and its
// standardised values, and its shortfall is u = 1 - θ·z. It is short of the margin where u > 0.
// θ, P and z are padded to whole packs.
namespace foldwise::detail {

/// Distinct rows of x in some basis, one class against the rest. A place is a position in `rows`.
template <class Dense = Matrix>
class HingeRows {
  using Vectors = PackedVectors<double>;

 public:
  HingeRows(const Matrix& x, const Scaling& basis, Sample rows, List<double> signs)
      : x_(&x),
        basis_(&basis),
        rows_(std::move(rows)),
        signs_(std::move(signs)),
        offsets_(round_up(unknowns(), Doubles::size), 0),
        centres_(width(), 0.0),
        factors_(width(), 0.0) {
    for (Index j = 0; j < x.cols(); ++j) {
      offsets_[j + 1] = j * x.rows();
      centres_[j + 1] = basis.mean[j];
      factors_[j + 1] = 1 / basis.scale(j);
    }
    for (Index i = 0; i < size(); ++i) salt_ += i * Index{(signs_[i] > 0) != (signs_[0] > 0)};
  }

  Index size() const { return rows_.size(); }
  Index unknowns() const { return x_->cols() + 1; }
  Index width() const { return offsets_.size(); }
  double sign(Index place) const { return signs_[place]; }

  Vector padded(const Vector& values) const {
    Vector result = Vector::Zero(width());
    std::copy_n(values.data(), values.size(), result.data());
    return result;
  }

  HingeRows select(const List<Index>& places) const {
    return {*x_, *basis_, map(places, [&](Index i) { return rows_[i]; }),
            map(places, [&](Index i) { return signs_[i]; })};
  }

  /// Each row's margin is its own, between 1 + 1e-9 and 1 + 2e-9. So rows never tie, which would
  /// make pivots cycle, and the relative duality gap grows by at most 4e-9.
  double margin(Index place) const {
    auto bits = static_cast<std::uint64_t>(place + salt_) * golden_bits;
    bits = (bits ^ bits >> 32) * 0xd6e8'feb8'6659'fd93;
    return 1 + 1e-9 + 1e-9 * 0x1p-32 * real(static_cast<std::int64_t>(bits >> 32));
  }

  /// Writes the z of each place, end to end.
  void load(Span<Index> places, double* out) const {
    vectorized([&]() __attribute__((always_inline)) {
      const Index size = width();
      const bool gaps = basis_->gaps;
      for (Index first = 0; first < places.size(); first += batch) {
        const Index count = std::min(batch, places.size() - first);
        Index rows[batch];
        double signs[batch];
        for (Index i = 0; i < count; ++i) {
          rows[i] = rows_[places[first + i]];
          signs[i] = signs_[places[first + i]];
        }
        double* z = out + first * size;
        for (Index j = 0; j < size; j += 4) {
          const double* columns[4];
          unrolled<4>([&](Index k) { columns[k] = x_->data() + offsets_[j + k]; });
          const Doubles centres = Doubles::load(&centres_[j]);
          const Doubles factors = Doubles::load(&factors_[j]);
          for (Index i = 0; i < count; ++i) {
            const Index row = rows[i];
            Doubles values{{columns[0][row], columns[1][row], columns[2][row], columns[3][row]}};
            values = (values - centres) * factors;
            ((gaps ? zero_gaps(values) : values) * Doubles::all(signs[i])).store(z + i * size + j);
          }
        }
        for (Index i = 0; i < count; ++i) z[i * size] = signs[i];
      }
    });
  }

  /// Calls visit(position of the first, how many, their z) on batches that cover `places`.
  template <std::invocable<Index, Index, const Vectors&> Visit>
  void for_batches(Span<Index> places, const Visit& visit) const {
    Vectors z(width(), std::min(batch, places.size()));
    for (Index first = 0; first < places.size(); first += batch) {
      const Index count = std::min(batch, places.size() - first);
      load(places.slice(first, count), z[0]);
      visit(first, count, z);
    }
  }

  /// θ·z at `count` places from `first`.
  void products(const Vector& theta, Index first, Index count, double* out) const {
    const Index start = rows_[first];
    const Index span = rows_[first + count - 1] + 1 - start;
    if (span > 4 * count || span < Doubles::size) {
      return for_batches(sequence(count, first), [&](Index at, Index some, const Vectors& z) {
        z.dots(theta.data(), out + at, 0, some);
      });
    }
    // Rows that lie close together are quicker to stream, with those between them, than to gather.
    List<double> all(span);
    stream(theta, start, span - span % Doubles::size, all.data());
    stream(theta, start + span - Doubles::size, Doubles::size, &all[span - Doubles::size]);
    for (Index i = 0; i < count; ++i) out[i] = signs_[first + i] * all[rows_[first + i] - start];
  }

  static constexpr Index batch = 64;

 private:
  /// θ·z without its sign, for whole packs of adjacent rows of x, four columns at a time.
  void stream(const Vector& theta, Index first, Index count, double* out) const {
    std::fill_n(out, count, theta[0]);
    vectorized([&]() __attribute__((always_inline)) {
      for (Index j = 0; j < width(); j += 4) {
        const double* columns[4];
        Doubles centres[4];
        Doubles slopes[4];
        unrolled<4>([&](Index k) {
          columns[k] = x_->data() + offsets_[j + k] + first;
          centres[k] = Doubles::all(centres_[j + k]);
          slopes[k] = Doubles::all(factors_[j + k] * theta[j + k]);
        });
        const auto add = [&](const auto& filled) __attribute__((always_inline)) {
          for (Index i = 0; i < count; i += Doubles::size) {
            Doubles sum = Doubles::load(out + i);
            unrolled<4>([&](Index k) {
              sum = mul_add(filled(Doubles::load(columns[k] + i) - centres[k]), slopes[k], sum);
            });
            sum.store(out + i);
          }
        };
        if (basis_->gaps) {
          add([](const Doubles& values) { return zero_gaps(values); });
        } else {
          add([](const Doubles& values) { return values; });
        }
      }
    });
  }

  const Matrix* x_;
  const Scaling* basis_;
  Sample rows_;
  List<double> signs_;
  List<Index> offsets_;  // Where in x each entry of z comes from.
  List<double> centres_, factors_;
  // Differs by class, whatever its label, so a row on two classes' margins is no exact tie.
  Index salt_ = 1;
};

/// One fit. Rows of zero weight take no part in it.
template <class Dense = Matrix>
struct HingeProblem {
  const HingeRows<Dense>& rows;
  Span<double> weights = {};
  Vector penalty = {};
};

}  // namespace foldwise::detail
