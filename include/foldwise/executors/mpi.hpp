#pragma once

#include <mpi.h>

#include <memory>

#include "foldwise/executors/mpi/scheduler.hpp"

namespace foldwise {

/// For Options::executor: spreads fits over the ranks of a communicator. Every rank makes the same
/// call with the same data, and every rank gets the whole result. `threads` = 0 is one per rank.
struct Mpi {
  MPI_Comm communicator = MPI_COMM_WORLD;

  std::shared_ptr<detail::Scheduler> operator()(int threads, bool nested) const {
    if (nested) return nullptr;  // Inside a task, the other ranks are busy with their own.
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    detail::require(started != 0 && ended == 0, "Mpi: MPI is not running; call MPI_Init first");
    detail::require(communicator != MPI_COMM_NULL, "Mpi: the communicator is MPI_COMM_NULL");
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    detail::require(threads <= 1 || level >= MPI_THREAD_FUNNELED, "Mpi: threads = ", threads,
                    ", but MPI allows one; call MPI_Init_thread with MPI_THREAD_FUNNELED");
    return std::make_shared<detail::MpiScheduler>(communicator, threads);
  }
};

}  // namespace foldwise
