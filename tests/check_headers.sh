#!/usr/bin/env bash
# Each header compiles alone, and includes only from its own layer or those below it.
set -euo pipefail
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
find . -name '*.hpp' -print0 | xargs -0 -P "$(getconf _NPROCESSORS_ONLN)" -I '{}' \
  clang++-19 -std=c++20 -fsyntax-only -Wall -Wextra -Wconversion -Werror -I .. "${libraries[@]}" \
  -include '{}' -x c++ /dev/null
echo "$(find . -name '*.hpp' | wc -l) headers compile alone"
