#include "files.hpp"

#include <filesystem>

namespace cli {

void Files::check(const Arguments& arguments) const {
  namespace fs = std::filesystem;
  require(output.empty() || !predict.empty(),
          "--output takes the predictions of --predict, which is not given; for the held-out ones, "
          "use --predictions");
  require(report.empty() || !arguments.brief,
          "--report shows the intervals that --brief leaves out; give one of the two");
  List<std::string> taken{arguments.file, predict};
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  for (const std::string& path : {report, predictions, output}) {
    if (path.empty() || fs::is_other(path, ignored)) continue;
    const fs::path folder = fs::absolute(path).parent_path();
    require(fs::is_directory(folder, ignored), "cannot write '", path, "': there is no folder '",
            folder.string(), "'");
    require(!fs::is_directory(path, ignored), "cannot write '", path, "': it is a folder");
    for (const std::string& other : taken) {
      require(other.empty() || resolved(path) != resolved(other), "cannot write '", path,
              "': this command already reads or writes that file; choose another name");
    }
    taken.push_back(path);
  }
}

}  // namespace cli
