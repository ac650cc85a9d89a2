# shellcheck shell=bash
# Writes third-party notices. They come from the build machine's packages, so they match what was copied.

# Code that is compiled into the programs, by a header of each.
COMPILED_IN=(/usr/include/CLI/CLI.hpp /usr/include/nlohmann/json.hpp /usr/include/CL/cl.h /usr/include/xxhash.h
  /usr/include/catch2)

# Prints the table row of the package that owns a file, and copies its copyright file into $1.
package_notice() {
  local notices=$1 file=$2 real package
  real=$(realpath "$file")
  # Packages list their files under either /lib or /usr/lib.
  if ! package=$(dpkg-query -S "$real" 2>/dev/null || dpkg-query -S "${real#/usr}" 2>/dev/null); then
    echo "yoke: no Debian package owns $file, so its licence is not known, and it cannot be bundled" >&2
    return 1
  fi
  package=${package%%[:,]*}
  cp "/usr/share/doc/$package/copyright" "$notices/$package.txt" || return
  # shellcheck disable=SC2016  # dpkg-query expands these
  dpkg-query -W -f "| ${file##*/} | [$package.txt]($package.txt) | "'`${source:Package}=${source:Version}` |\n' \
    "$package" | sed -n 1p
}

# Usage: starpu_notice DIRECTORY [PKG_CONFIG_DIRECTORY]
starpu_notice() {
  local notices=$1 description version prefix
  description=${2:-$(scripts/starpu)}/starpu-1.4.pc
  version=$(pkg-config --modversion "$description")
  prefix=$(pkg-config --variable=prefix "$description")
  mkdir "$notices/starpu"
  sed -n '1,/\*\//p' "$prefix/include/starpu/1.4/starpu.h" >"$notices/starpu/copyright.txt"
  [[ ! -d /usr/share/common-licenses ]] || cp /usr/share/common-licenses/LGPL-2.1 "$notices/starpu/"
  cat <<EOF
## StarPU $version

\`libstarpu-1.4\` is under the GNU LGPL 2.1 or later; see [starpu/](starpu/). Its source is
https://files.inria.fr/starpu/starpu-$version/starpu-$version.tar.gz. In the binary, the installed path of
\`perfmodels/sampling\` is cut down to \`/\`.

EOF
  if [[ -e $prefix/complete ]]; then # which scripts/starpu leaves
    mkdir "$notices/starpu/lib"
    cp scripts/starpu "$notices/starpu/"
    cp -r scripts/lib/starpu-patches "$notices/starpu/lib/"
    cat <<EOF
**This copy is changed.** [starpu/starpu](starpu/starpu) is the script that fetched, patched and built it. It gives the
checksum of Debian's copy of that source, and applies [starpu/lib/starpu-patches/](starpu/lib/starpu-patches/).
EOF
  else
    echo "This copy is the one that was installed on the build machine. Whoever built it has its options and patches."
  fi
}

# Usage: copy_cited_licences DIRECTORY
copy_cited_licences() {
  local licence
  for licence in /usr/share/common-licenses/*; do
    if grep -qsF "$licence" "$1"/*.txt; then install -D -m 644 -t "$1/common-licenses" "$licence"; fi
  done
}

# Usage: write_notices DIRECTORY LIBRARY...
write_notices() {
  local notices=$1 starpu file
  shift
  mkdir -p "$notices"
  starpu=$(starpu_notice "$notices")
  {
    cat <<EOF
# Third-party notices

The libraries under the GNU LGPL (StarPU, GMP and libudev) are shared libraries in \`lib/\`, and you may replace them with
your own builds. The bundle holds no library of NVIDIA's: \`lib/yoke-no-cuda\` is yoke's own code.

$starpu

## From $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)

These are that system's builds. There, \`apt-get source\` with the last column fetches the source and its patches. The
licences that the notices cite from \`/usr/share/common-licenses\` are in [common-licenses/](common-licenses/). The entries
that are not shared libraries are compiled into the programs.

| File | Copyright and licence | Source package and version |
| --- | --- | --- |
EOF
    for file in "$@" "${COMPILED_IN[@]}"; do
      [[ $file == */libstarpu* ]] || package_notice "$notices" "$file"
    done
  } >"$notices/README.md"
  copy_cited_licences "$notices"
}
