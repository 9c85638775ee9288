#pragma once

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include "foldwise/core/errors.hpp"
#include "foldwise/core/function_ref.hpp"
#include "foldwise/core/list.hpp"
#include "foldwise/core/scheduler.hpp"

namespace foldwise::detail {

/// Ranks that make the same calls in the same order. They meet in only one kind of exchange, so a
/// rank that has thrown, and skipped ahead to another meeting, still meets the rest and tells them.
class Team {
 public:
  using Subject = std::uint64_t;  ///< A hash of what a meeting is about.

  explicit Team(MPI_Comm communicator) : communicator_(communicator) { take_places(); }

  /// The ranks of `whole` that give the same `part`.
  Team(Team& whole, int part, Subject subject) : owned_(true) {
    whole.meet(subject, [] { return std::string(); });  // So that none is missing from the split.
    check(MPI_Comm_split(whole.communicator_, part, whole.rank_, &communicator_));
    take_places();
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    if (owned_) MPI_Comm_free(&communicator_);
  }

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Calls `speak` on every rank, and returns what each one said, by rank. If it throws on any
  /// rank then this throws on all, and so does every later meeting, without an exchange.
  List<std::string> meet(Subject subject, FunctionRef<std::string()> speak) {
    if (error_) std::rethrow_exception(error_);
    std::exception_ptr own_error;
    Speech speech;
    try {
      ++depth_;
      speech.words = speak();
      --depth_;
    } catch (...) {
      if (error_) throw;  // From a meeting inside `speak`, so every rank knows.
      own_error = std::current_exception();
      speech = describe(own_error);
    }
    try {
      if (error_) std::rethrow_exception(error_);
      return exchange(subject + depth_, speech);
    } catch (...) {
      error_ = own_error ? own_error : std::current_exception();
      std::rethrow_exception(error_);
    }
  }

 private:
  enum State : std::uint64_t { fine, cancelled, bad_input, failed };
  struct Speech {
    State state = fine;
    std::string words = {};
  };
  struct Header {
    State state = fine;
    Subject subject = 0;
    std::uint64_t bytes = 0;
  };

  static void check(int code) {
    if (code != MPI_SUCCESS) throw FitError(text("Mpi: a call failed with the error code ", code));
  }

  void take_places() {
    check(MPI_Comm_rank(communicator_, &rank_));
    check(MPI_Comm_size(communicator_, &size_));
  }

  static Speech describe(const std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const CallbackError& carrier) {
      return describe(carrier.error);
    } catch (const Cancelled&) {
      return {cancelled};
    } catch (const InvalidArgument& error) {
      return {bad_input, error.what()};
    } catch (const std::exception& error) {
      return {failed, error.what()};
    } catch (...) {
      return {failed, "an exception ended the run"};
    }
  }

  List<std::string> exchange(Subject subject, const Speech& speech) const {
    const Header own{speech.state, subject, speech.words.size()};
    List<Header> headers(size_);
    check(MPI_Allgather(&own, sizeof(Header), MPI_BYTE, headers.data(), sizeof(Header), MPI_BYTE,
                        communicator_));
    List<std::string> said = gather_words(headers, speech.words);
    for (int rank = 0; rank < size_; ++rank) {
      const State state = headers[rank].state;
      if (state == cancelled) throw Cancelled();
      if (state == bad_input) refuse("on another rank: ", said[rank]);
      if (state == failed) throw FitError(text("on another rank: ", said[rank]));
    }
    for (const Header& header : headers) {
      require(header.subject == subject,
              "Mpi: the ranks are not doing the same; give each the same data, seeds and calls, "
              "and a search a resampler and metric that fail on all ranks or on none");
    }
    return said;
  }

  List<std::string> gather_words(const List<Header>& headers, const std::string& own) const {
    List<int> counts;
    List<int> starts;
    std::uint64_t total = 0;
    for (const Header& header : headers) {
      counts.push_back(static_cast<int>(header.bytes));
      starts.push_back(static_cast<int>(total));
      total += header.bytes;
    }
    require(std::in_range<int>(total), "Mpi: one exchange has ", total,
            " bytes, but MPI counts only to 2 GB; use fewer splits or candidates in one call");
    List<std::string> said(size_);
    if (total == 0) return said;
    List<char> all(static_cast<Index>(total));
    check(MPI_Allgatherv(own.data(), counts[rank_], MPI_BYTE, all.data(), counts.data(),
                         starts.data(), MPI_BYTE, communicator_));
    for (int rank = 0; rank < size_; ++rank) {
      said[rank].assign(all.data() + starts[rank], headers[rank].bytes);
    }
    return said;
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  bool owned_ = false;
  int rank_ = 0;
  int size_ = 1;
  Subject depth_ = 0;  ///< Of meetings inside meetings, which may be about the same plan.
  std::exception_ptr error_ = nullptr;
};

}  // namespace foldwise::detail
