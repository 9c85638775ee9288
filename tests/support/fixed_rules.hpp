#pragma once

#include <string>

#include "support/data.hpp"

// Estimators that learn nothing, so that a test knows every prediction beforehand.
namespace support {

/// Class 1 where a column is above `cut`.
struct Threshold {
  fw::Index column = 0;
  double cut = 0;

  std::string name() const { return fw::detail::text("threshold:", column); }
  Threshold fit(const fw::Matrix&, const fw::IntVector&, const fw::Vector&) const { return *this; }
  fw::IntVector predict(const fw::Matrix& x) const {
    return (x.col(column).array() > cut).cast<int>();
  }
  fw::Matrix probabilities(const fw::Matrix& x) const {
    fw::Matrix both(x.rows(), 2);
    both.col(1) = 1 / (1 + (cut - x.col(column).array()).exp());
    both.col(0) = 1 - both.col(1).array();
    return both;
  }
};

struct Zero {
  Zero fit(const fw::Matrix&, const fw::Vector&) const { return {}; }
  fw::Vector predict(const fw::Matrix& x) const { return fw::Vector::Zero(x.rows()); }
};

/// Predicts its first column, and so shows what the steps before it did.
struct Echo {
  Echo fit(const fw::Matrix& /*x*/, const fw::Vector& /*y*/, const fw::Vector& /*w*/) const {
    return {};
  }
  fw::Vector predict(const fw::Matrix& x) const { return x.col(0); }
};

struct Broken {
  std::string name() const { return "broken"; }
  Threshold fit(const fw::Matrix&, const fw::IntVector&) const {
    throw fw::FitError("no fit today");
  }
};

}  // namespace support
