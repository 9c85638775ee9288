#include "foldwise/io/write_file.hpp"

#include <sys/resource.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace write_file_test {

namespace fs = std::filesystem;
using foldwise::write_file;
using support::mentions;

/// While it lives, this process's files cannot grow past `bytes`, as on a full disk.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit limited{bytes, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
  }
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit usual_{};
};

TEST_CASE("a written file replaces the earlier one and keeps its permissions") {
  const support::Scratch scratch;
  write_file(scratch.path("a"), "a longer first text");
  const auto own = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(scratch.path("a"), own);
  write_file(scratch.path("a"), std::string("b\0c", 3));
  CHECK(scratch.read("a") == std::string("b\0c", 3));
  CHECK(fs::status(scratch.path("a")).permissions() == own);
  write_file(scratch.path("a"), {});
  CHECK(fs::file_size(scratch.path("a")) == 0);
  CHECK(scratch.files() == 1);
}

TEST_CASE("a write that fails partway is an error, and leaves the earlier file whole") {
  const support::Scratch scratch;
  write_file(scratch.path("a"), "earlier");
  // Within the stream's buffer, and past it.
  const std::string bytes(GENERATE(200U, 100'000U), 'x');
  std::string message;
  try {
    const SizeLimit limit(100);
    write_file(scratch.path("a"), bytes);
  } catch (const std::system_error& error) {
    message = error.what();
  }
  CHECK_THAT(message, mentions("cannot write '" + scratch.path("a")));
  CHECK(scratch.read("a") == "earlier");
  CHECK(scratch.files() == 1);
}

TEST_CASE("writing through a link changes its file, and keeps the link") {
  const support::Scratch scratch;
  scratch.write("file", "earlier");
  fs::create_symlink("file", scratch.path("link"));
  write_file(scratch.path("link"), "later");
  CHECK(fs::is_symlink(scratch.path("link")));
  CHECK(scratch.read("file") == "later");
}

TEST_CASE("a path that cannot be a file is an error that names it") {
  const support::Scratch scratch;
  CHECK_THROWS_WITH(write_file(scratch.path("none/a"), "x"), mentions("none/a"));
  CHECK_THROWS_AS(write_file(scratch.path(), "x"), std::system_error);
  CHECK(scratch.files() == 0);
}

}  // namespace write_file_test
