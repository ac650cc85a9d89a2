#!/usr/bin/env bash
# Usage: public_headers.sh CMAKE BUILD_DIRECTORY COMPILER [OPTION...]
# Installs the headers, and compiles each by itself with nothing else of yoke's in reach.
set -euo pipefail
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
"$1" --install "$2" --component headers --prefix "$prefix" >/dev/null
cd "$prefix/include"

count=$(find . -name '*.hpp' | wc -l)
echo "$count headers"
((count > 0 && count <= 125))
find . -name '*.hpp' -printf '%P\n' |
  xargs -P "$(nproc)" -I HEADER "${@:3}" -std=c++20 -I. -fsyntax-only -Wall -Wextra -Werror -include HEADER -x c++ /dev/null
