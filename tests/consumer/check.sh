#!/usr/bin/env bash
# Builds and runs this project against foldwise, taken in by every route, outside the checkout.
# Its argument is a finished build of foldwise with the program. FetchContent gets the last commit.
set -euo pipefail
built=$(realpath "$1")
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# by_cmake NAME ARGS...
by_cmake() {
  echo "consumer: $1"
  cmake -S "$here" -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:2}" >/dev/null
  cmake --build "$1" >"$1.log" || { cat "$1.log" && return 1; }
  "$1/consumer"
}

# by_flags NAME FLAGS...
by_flags() {
  echo "consumer: $1"
  c++ -std=c++20 -Wall -Wextra -Wpedantic -Werror "$here"/{main,held_out_error}.cpp "${@:2}" -o "$1"
  "./$1"
}

cmake --install "$built" --prefix "$work/first" >/dev/null
mv first installed
cpack --config "$built/CPackConfig.cmake" -B packages >/dev/null
mkdir archive && tar -xzf packages/*.tar.gz -C archive --strip-components=1
dpkg-deb --extract packages/*.deb debian
for prefix in installed archive debian/usr; do "$prefix/bin/foldwise" --version; done

eigen_only=(-DCMAKE_DISABLE_FIND_PACKAGE_{nlohmann_json,CLI11,Catch2,benchmark}"=ON")
by_cmake find_package -DCMAKE_PREFIX_PATH="$work/installed" "${eigen_only[@]}"
by_cmake fetch_content -DGIT_URL="file://$checkout" -DGIT_TAG="$(git -C "$checkout" rev-parse HEAD)" \
  "${eigen_only[@]}"
by_cmake add_subdirectory_with_io -DCHECKOUT="$checkout" -DFOLDWISE_IO=ON
by_cmake archive_with_io -DCMAKE_PREFIX_PATH="$work/archive" -DFOLDWISE_IO=ON
read -ra flags <<<"$(PKG_CONFIG_PATH=$work/debian/usr/share/pkgconfig pkg-config --cflags --libs foldwise)"
by_flags debian_by_pkg_config "${flags[@]}"
read -ra flags <<<"$(pkg-config --cflags-only-I eigen3)"
by_flags include_path_only -I "$checkout/include" "${flags[@]}"
