#pragma once

#include <algorithm>
#include <concepts>
#include <limits>

#include "foldwise/core/numeric/elementary.hpp"
#include "foldwise/core/numeric/panel.hpp"

namespace foldwise::detail {

/// The two-class case of log_loss_and_slopes. Two short loops overlap better than one long one.
template <std::floating_point Scalar>
double binary_log_loss(Scalar* margins, Index height, const Scalar* classes, const Scalar* weights,
                       bool with_loss) {
  using P = Pack<Scalar>;
  return vectorized([=]() __attribute__((always_inline)) {
    const P one = P::all(1);
    Scalar all_odds[panel_rows];
    for (Index i = 0; i < height; i += P::size)
      exp_of_negative(-abs(P::load(margins + i))).store(all_odds + i);
    P loss{};
    for (Index i = 0; i < height; i += P::size) {
      const P weight = P::load(weights + i);
      const P sign = mul_add(P::all(-2), P::load(classes + i), one);
      const P against = sign * P::load(margins + i);
      const P odds = P::load(all_odds + i);
      if (with_loss) loss = mul_add(weight, max(against, P{}) + log_one_plus(odds), loss);
      (weight * sign * select(P{} < against, one, odds) / (one + odds)).store(margins + i);
    }
    return loss.sum();
  });
}

/// Returns the weighted log-loss of a panel of rows, and replaces each margin by the loss's
/// derivative. One column of margins means two classes. `classes` and `weights` are by row.
/// Without `with_loss` it returns 0, and takes no logarithm.
template <std::floating_point Scalar>
double log_loss_and_slopes(ColumnsOf<Scalar> margins, const Scalar* classes, const Scalar* weights,
                           bool with_loss) {
  using P = Pack<Scalar>;
  if (margins.count == 1)
    return binary_log_loss(margins[0], margins.height, classes, weights, with_loss);
  return vectorized([=]() __attribute__((always_inline)) {
    const P one = P::all(1);
    P loss{};
    for (Index i = 0; i < margins.height; i += P::size) {
      const P truth = P::load(classes + i);
      const P weight = P::load(weights + i);
      P top = P::load(margins[0] + i);
      for (Index k = 1; k < margins.count; ++k) top = max(top, P::load(margins[k] + i));
      // The true class is summed apart, so that a tiny loss keeps its digits.
      P rivals{};
      P own{};
      P behind{};
      for (Index k = 0; k < margins.count; ++k) {
        const auto is_true = truth == P::all(static_cast<Scalar>(k));
        const P lag = P::load(margins[k] + i) - top;
        const P odds = exp_of_negative(lag);
        odds.store(margins[k] + i);
        rivals += select(is_true, P{}, odds);
        own = select(is_true, odds, own);
        behind = select(is_true, -lag, behind);
      }
      if (with_loss) loss = mul_add(weight, behind + log_one_plus(rivals + (own - one)), loss);
      const P share = weight / (rivals + own);
      for (Index k = 0; k < margins.count; ++k) {
        const auto is_true = truth == P::all(static_cast<Scalar>(k));
        (share * select(is_true, -rivals, P::load(margins[k] + i))).store(margins[k] + i);
      }
    }
    return loss.sum();
  });
}

/// A row of no weight gives zero.
template <class P>
[[gnu::always_inline]] inline P per_weight(const P& value, const P& weight) {
  return value / max(weight, P::all(std::numeric_limits<decltype(value[0])>::min()));
}

/// A row's curvature w p (1 - p), from its slope.
template <class P>
[[gnu::always_inline]] inline P bend_of(const P& slope, const P& weight) {
  return abs(slope) * max(P::all(1) - per_weight(abs(slope), weight), P{});
}

/// Adds each row's w p (1 - p) to `bends`, by margin.
template <std::floating_point Scalar>
void add_bends(ColumnsOf<Scalar> slopes, const Scalar* weights, ColumnsOf<Scalar> bends) {
  using P = Pack<Scalar>;
  vectorized([=]() __attribute__((always_inline)) {
    for (Index k = 0; k < slopes.count; ++k) {
      for (Index i = 0; i < slopes.height; i += P::size) {
        (P::load(bends[k] + i) + bend_of(P::load(slopes[k] + i), P::load(weights + i)))
            .store(bends[k] + i);
      }
    }
  });
}

/// Replaces small changes of the margins by those that they make to `slopes`.
template <std::floating_point Scalar>
void change_slopes(ColumnsOf<Scalar> changes, ColumnsOf<Scalar> slopes, const Scalar* classes,
                   const Scalar* weights) {
  using P = Pack<Scalar>;
  vectorized([=]() __attribute__((always_inline)) {
    for (Index i = 0; i < changes.height; i += P::size) {
      const P weight = P::load(weights + i);
      if (changes.count == 1) {
        (bend_of(P::load(slopes[0] + i), weight) * P::load(changes[0] + i)).store(changes[0] + i);
        continue;
      }
      const auto weighted_share = [&](Index k) __attribute__((always_inline)) {
        const auto is_true = P::load(classes + i) == P::all(static_cast<Scalar>(k));
        return P::load(slopes[k] + i) + select(is_true, weight, P{});
      };
      P sum{};
      for (Index k = 0; k < changes.count; ++k)
        sum = mul_add(weighted_share(k), P::load(changes[k] + i), sum);
      const P mean = per_weight(sum, weight);
      for (Index k = 0; k < changes.count; ++k)
        (weighted_share(k) * (P::load(changes[k] + i) - mean)).store(changes[k] + i);
    }
  });
}

/// Recovers each class's probability from the slopes, and writes its Σ w p (1 - p) to `totals`.
template <std::floating_point Scalar>
void shares_from_slopes(ColumnsOf<Scalar> slopes, const Scalar* classes, const Scalar* weights,
                        ColumnsOf<Scalar> shares, Scalar* totals) {
  using P = Pack<Scalar>;
  vectorized([=]() __attribute__((always_inline)) {
    const P one = P::all(1);
    for (Index k = 0; k < shares.count; ++k) {
      P total{};
      for (Index i = 0; i < slopes.height; i += P::size) {
        const P slope = abs(P::load(slopes[std::min(k, slopes.count - 1)] + i));
        const P miss = min(per_weight(slope, P::load(weights + i)), one);
        select(P::load(classes + i) == P::all(static_cast<Scalar>(k)), one - miss, miss)
            .store(shares[k] + i);
        total = mul_add(slope, one - miss, total);
      }
      totals[k] = total.sum();
    }
  });
}

}  // namespace foldwise::detail
