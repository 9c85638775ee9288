#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "foldwise/core/list.hpp"
#include "foldwise/core/numeric/plain_cholesky.hpp"
#include "foldwise/estimators/linear/guide.hpp"

namespace foldwise::detail {

constexpr Index class_pairs(Index margins) {
  return margins == 1 ? 1 : margins * (margins - 1) / 2;
}

/// Whether a penalty holds its coefficient at zero.
constexpr bool is_pinned(double penalty) { return penalty >= 1e70; }

/// The Hessian of the log-loss: Σ over pairs of classes l < k of (eₖ - eₗ)(eₖ - eₗ)ᵀ ⊗ Gₖₗ, where
/// Gₖₗ = Σᵢ wᵢ pᵢₖ pᵢₗ zᵢzᵢᵀ. Two classes have one margin, and the Hessian is G₁₀.
template <class Dense>
struct Curvature {
  Dense grams = {};               ///< The lower triangles of G₁₀, G₂₀, G₂₁, ..., side by side.
  VectorOf<Dense> taken_at = {};  ///< θ.
  VectorOf<Dense> noise =
      {};              ///< By column of `grams`, the least curvature that stands above rounding.
  bool exact = false;  ///< Summed in double, with no row neglected.

  Index width() const { return grams.rows(); }
  Index margins() const { return taken_at.size() / width(); }
  double diagonal(Index column) const { return grams(column % width(), column); }

  void set_noise(double relative) {
    noise.resize(grams.cols());
    for (Index j = 0; j < grams.cols(); ++j) noise[j] = relative * diagonal(j);
  }

  /// What is left without some of the rows. It keeps the rounding of the whole.
  Curvature<Dense> without(const Curvature<Dense>& part) const {
    Curvature<Dense> rest = *this;
    if (exact) rest.set_noise(1e-10);
    rest.grams -= part.grams;
    rest.exact = false;
    return rest;
  }
};

/// Solves with a Hessian plus the penalty, or with a diagonal or a Guide in its place.
template <class Dense = Matrix>
class Preconditioner {
 public:
  Preconditioner(double curvature, const VectorOf<Dense>& penalty, Index margins)
      : margins_(margins), inverse_diagonal_(penalty.size()) {
    for (Index j = 0; j < penalty.size(); ++j) inverse_diagonal_[j] = 1 / (curvature + penalty[j]);
  }

  Preconditioner(std::shared_ptr<const Guide<Dense>> guide, const VectorOf<Dense>& penalty)
      : margins_(guide->blocks.size()), guide_(std::move(guide)) {
    for (Index j = 0; j < penalty.size(); ++j) {
      if (is_pinned(penalty[j])) pins_.push_back(j);
    }
  }

  /// Adding one vector to every class changes no probability, so one class is held still: that
  /// with the most curvature, whose rounding would swamp a class that is all but separated.
  Preconditioner(const Curvature<Dense>& curvature, const VectorOf<Dense>& penalty)
      : margins_(curvature.margins()), still_(stiffest_class(curvature)) {
    // Dependent columns under a weak penalty are singular to rounding, so an exact Hessian has its
    // diagonal raised until it factors. Only steps depend on it, never the optimum.
    sound_ = factor(curvature, penalty, 1e-15);
    for (double damping = 1e-13; curvature.exact && !sound_ && damping < 1e6; damping *= 100)
      sound_ = factor(curvature, penalty, damping);
  }

  /// False if rounding has swallowed the curvature in some direction.
  bool sound() const { return sound_; }
  bool diagonal() const { return inverse_diagonal_.size() > 0; }
  bool stands_in() const { return !cholesky_; }

  /// A gradient sums to zero over the classes. The class that is held still takes up the rounding,
  /// which would otherwise drown the slope along a class that is all but separated.
  VectorOf<Dense> balanced(VectorOf<Dense> gradient) const {
    const Index width = gradient.size() / margins_;
    for (Index j = 0; margins_ > 1 && cholesky_ && j < width; ++j) {
      double others = 0;
      for (Index k = 0; k < margins_; ++k) others += k == still_ ? 0 : gradient[k * width + j];
      gradient[still_ * width + j] = -others;
    }
    return gradient;
  }

  VectorOf<Dense> solve(VectorOf<Dense> right) const {
    const Index width = right.size() / margins_;
    if (diagonal()) {
      right = right.cwiseProduct(inverse_diagonal_);
    } else if (guide_) {
      for (const Index j : pins_) right[j] = 0;
      for (Index k = 0; k < margins_; ++k) guide_->blocks[k]->apply(right.data() + k * width);
      for (const Index j : pins_) right[j] = 0;
    } else if (margins_ == 1) {
      cholesky_->solve(right);
    } else {
      double* still = right.data() + still_ * width;
      VectorOf<Dense> moving(right.size() - width);
      std::copy(still + width, right.data() + right.size(),
                std::copy(right.data(), still, moving.data()));
      cholesky_->solve(moving);
      std::copy_n(moving.data(), still_ * width, right.data());
      std::fill_n(still, width, 0.0);
      std::copy(moving.data() + still_ * width, moving.data() + moving.size(), still + width);
    }
    for (Index j = 0; margins_ > 1 && j < width; ++j) {
      double sum = 0;
      for (Index k = 0; k < margins_; ++k) sum += right[k * width + j];
      for (Index k = 0; k < margins_; ++k) right[k * width + j] -= sum / real(margins_);
    }
    return right;
  }

 private:
  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    for (Index k = 1, pair = 0; k < std::max<Index>(2, margins_); ++k) {
      for (Index l = 0; l < k; ++l) visit(pair++, k, l);
    }
  }

  bool factor(const Curvature<Dense>& curvature, const VectorOf<Dense>& penalty, double damping) {
    const Index width = curvature.width();
    const Index size = width * std::max<Index>(1, margins_ - 1);
    auto& system = cholesky_.emplace(size);
    List<double> noise(size, 0.0);
    for_each_pair([&](Index pair, Index k, Index l) {
      for (Index j = 0; j < width; ++j) {
        const double* gram = &curvature.grams(0, pair * width + j);
        // Over θ that sum to zero, the penalty is shared evenly by the pairs.
        const double share = penalty[j] / real(margins_);
        for (const Index own : {k, l}) {
          if (own == still_) continue;
          const Index first = block(own) * width;
          for (Index i = j; i < width; ++i) system(first + i, first + j) += gram[i];
          system(first + j, first + j) += share + damping * gram[j] + 1e-290;
          noise[first + j] += curvature.noise[pair * width + j];
        }
        if (k == still_ || l == still_) continue;
        const Index down = block(k) * width;
        const Index across = block(l) * width;
        for (Index i = j; i < width; ++i)
          system(down + i, across + j) = system(down + j, across + i) = -gram[i];
        system(down + j, across + j) -= share;
      }
    });
    if (!system.factor()) return false;
    for (Index j = 0; j < size; ++j) {
      if (square(system(j, j)) < noise[j]) return false;
    }
    return true;
  }

  Index stiffest_class(const Curvature<Dense>& curvature) const {
    List<double> totals(margins_ + 1, 0.0);
    for_each_pair([&](Index pair, Index k, Index l) {
      for (const Index own : {k, l}) totals[own] += curvature.diagonal(pair * curvature.width());
    });
    return std::max_element(totals.begin(), totals.end() - 1) - totals.begin();
  }

  Index block(Index k) const { return k > still_ ? k - 1 : k; }

  Index margins_;
  Index still_ = 0;
  VectorOf<Dense> inverse_diagonal_ = {};
  std::optional<PlainCholesky<typename Dense::Scalar>> cholesky_ = {};
  std::shared_ptr<const Guide<Dense>> guide_ = nullptr;
  List<Index> pins_ = {};
  bool sound_ = true;
};

}  // namespace foldwise::detail
