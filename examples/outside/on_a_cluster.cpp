// Nested cross-validation of a slow learner on any number of ranks: mpirun -n 2 PROGRAM.
// Every number of ranks prints the same score, to the last bit.
#include <iostream>

#include "../made_up.hpp"
#include "foldwise/evaluate/cross_validate.hpp"
#include "foldwise/evaluate/tuned.hpp"
#include "foldwise/executors/mpi.hpp"
#include "foldwise/preprocess/pipeline.hpp"
#include "foldwise/score/regression_metrics.hpp"

/// One hidden layer, trained by gradient descent.
struct Network {
  fw::Index units = 8;

  struct Model {
    fw::Matrix in;
    fw::Vector out;

    fw::Matrix hidden(const fw::Matrix& x) const { return (x * in).array().tanh(); }
    fw::Vector predict(const fw::Matrix& x) const { return hidden(x) * out; }
  };

  Model fit(const fw::Matrix& x, const fw::Vector& y) const {
    Model model{made_up::normal_matrix(x.cols(), units, 1) / 2,
                made_up::normal_matrix(units, 1, 2) / 10};
    const double rate = 0.1 / static_cast<double>(x.rows());
    for (int epoch = 0; epoch < 100; ++epoch) {
      const fw::Matrix hidden = model.hidden(x);
      const fw::Vector errors = hidden * model.out - y;
      const fw::Matrix blame =
          (errors * model.out.transpose()).array() * (1 - hidden.array().square());
      model.in -= rate * x.transpose() * blame;
      model.out -= rate * hidden.transpose() * errors;
    }
    return model;
  }
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const fw::Matrix x = made_up::normal_matrix(1000, 5, 3);
  const auto data =
      fw::regression(x, x.col(0).array().sin() + made_up::normal_matrix(1000, 1, 4).array() / 3);
  const fw::Grid grid{fw::Pipeline{fw::Standardize{}, Network{}},
                      fw::vary("units", &Network::units, {4, 8, 16})};
  const fw::Tuned tuned{grid, fw::KFold{.folds = 5}, fw::Mse{}};

  const double start = MPI_Wtime();
  const auto nested = fw::cross_validate(tuned, data, fw::KFold{}, {.executor = fw::Mpi{}});
  const double seconds = MPI_Wtime() - start;
  if (rank == 0) {
    std::cout << seconds << " s, mse " << std::hexfloat << nested.score(fw::Mse{}).mean << '\n';
  }
  MPI_Finalize();
}
