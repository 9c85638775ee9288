#!/usr/bin/env bash
# Each header compiles alone, and includes only from its own layer or those below it.
set -euo pipefail
shopt -s globstar
cd "$(dirname "$0")/../include/foldwise"

declare -A layer=([core]=0 [executors]=1 [resample]=1 [estimators]=2 [preprocess]=2 [score]=2
  [evaluate]=3 [check]=4 [ensemble]=4 [report]=5 [io]=6)
upward=0
while read -r header from to; do
  if ((layer[$to] > layer[$from])); then
    echo "$header includes from $to/, which stands above it" >&2
    upward=1
  fi
done < <(grep -r '^#include "foldwise/' -- */ | sed -E 's|^(([a-z]+)/[^:]*):.*"foldwise/([a-z]+)/.*|\1 \2 \3|')
((upward == 0))

read -ra libraries <<<"$(pkg-config --cflags-only-I eigen3 ompi-cxx | sed 's/-I/-isystem /g')"
compile=(clang++-19 -std=c++20 -Wall -Wextra -Wconversion -Werror -I .. "${libraries[@]}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Parsing Eigen/Core would be half of the time, so the headers that include it anyway share that.
echo '#include <Eigen/Core>' >"$work/eigen.hpp"
"${compile[@]}" -x c++-header -fpch-instantiate-templates "$work/eigen.hpp" -o "$work/eigen.pch"
for header in **/*.hpp; do
  if "${compile[@]}" -MM -include "$header" -x c++ /dev/null | grep core/types.hpp >/dev/null; then
    echo "-include-pch $work/eigen.pch -include $header"
  else
    echo "-include $header"
  fi
done | xargs -L 1 -P "$(getconf _NPROCESSORS_ONLN)" "${compile[@]}" -fsyntax-only -x c++ /dev/null
echo "every header compiles alone"
