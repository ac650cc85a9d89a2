# shellcheck shell=bash
# Installs Debian or Ubuntu packages, and only the missing ones, so that a machine that has them needs no root.

install_packages() {
  [[ -z ${YOKE_NO_INSTALL:-} ]] && command -v dpkg-query >/dev/null || return 0
  local missing=() name
  for name in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -qx installed || missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  local as_root=()
  if ((EUID != 0)); then
    # pip hides a build's output, so nobody would see sudo ask for a password.
    if ! command -v sudo >/dev/null || { [[ -n ${YOKE_NO_PROMPT:-} ]] && ! sudo -n true 2>/dev/null; }; then
      echo "yoke: packages are missing. Ask for: apt-get install ${missing[*]}" >&2
      echo "yoke: or, if modules provide them, set YOKE_NO_INSTALL=1" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "yoke: installing ${missing[*]}" >&2
  # One unreachable third-party source must not stop the install; a package that is really absent fails below.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    </dev/null >&2
}

install_build_packages() {
  install_packages g++ make cmake ninja-build pkg-config patch ca-certificates curl libhwloc-dev libgmp-dev libssl-dev \
    libtbb-dev libfmt-dev libcli11-dev nlohmann-json3-dev ocl-icd-opencl-dev pocl-opencl-icd libpng-dev \
    zlib1g-dev libzstd-dev libxxhash-dev
  [[ ${YOKE_MPI:-1} == 0 ]] || command -v mpicc >/dev/null || install_packages libopenmpi-dev openmpi-bin
}
