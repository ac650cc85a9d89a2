# shellcheck shell=sh
# Works out what a bundled program takes from the node: the CUDA toolkit, and the C++ library if it is new enough.
# The programs find the bundle's other libraries through their RPATH. The caller sets $root, the bundle's directory.

: "${root:?}"
cuda_major='' cuda_libraries='' glibc_alone='' glibc_least=''
# shellcheck source=/dev/null  # scripts/bundle writes the four values there
. "$root/libexec/build.sh"

# What the loader would load for $program, with $1 loaded too. The program does not run.
trace() {
  LD_LIBRARY_PATH=$library_path LD_PRELOAD=${1:-} LD_TRACE_LOADED_OBJECTS=1 "$program" 2>&1
}

search_first() { library_path=$1${library_path:+:$library_path}; }

has_nvidia_driver() {
  [ ! -e /dev/nvidiactl ] || return 0
  case $(trace libcuda.so.1) in *"libcuda.so.1 => /"*) return 0 ;; esac
  return 1
}

# Takes the first of these directories that has every CUDA library, and notes in $unfit why an earlier one did not do.
try_directories() {
  for directory; do
    for cudart in "$directory"/libcudart.so.[0-9]*; do :; done
    [ -e "$cudart" ] || continue
    lacks=''
    for library in $cuda_libraries; do
      [ -e "$directory/$library" ] || lacks=${lacks:-$library}
    done
    if [ -z "$lacks" ]; then
      toolkit=$directory
      search_first "$toolkit"
      return 0
    elif [ -e "$directory/libcudart.so.$cuda_major" ]; then
      unfit=${unfit:-"$directory lacks $lacks"}
    else
      major=${cudart##*.so.}
      unfit=${unfit:-"$directory has CUDA ${major%%.*}, and another major version does not count"}
    fi
  done
  return 1
}

try_prefixes() {
  for prefix; do
    [ -n "$prefix" ] || continue
    try_directories "$prefix/lib64" "$prefix/lib" "$prefix"/targets/*/lib "$prefix"/lib/*-linux-gnu && return 0
  done
  return 1
}

# The loader may find the libraries in several directories, as with a module for each.
try_loader() {
  loaded=$(trace "$cuda_libraries")
  for library in $cuda_libraries; do
    case $loaded in *"$library => /"*) ;; *) return 1 ;; esac
  done
  toolkit=${loaded#*"libcudart.so.$cuda_major => "}
  toolkit=${toolkit%%/libcudart.so.*}
}

try_nvcc() {
  nvcc=$(command -v nvcc) && nvcc=$(readlink -f -- "$nvcc") && try_prefixes "${nvcc%/bin/*}"
}

# Adds nothing to try_loader but the reason why a toolkit there does not count.
try_library_path() {
  rest=${LD_LIBRARY_PATH:-}:
  while [ -n "$rest" ]; do
    try_directories "${rest%%:*}" && return 0
    rest=${rest#*:}
  done
  return 1
}

find_toolkit() {
  unfit=''
  try_prefixes "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${CUDA_ROOT:-}" "${CUDATOOLKIT_HOME:-}" "${EBROOTCUDA:-}" ||
    try_loader || try_library_path || try_nvcc ||
    try_prefixes "${CONDA_PREFIX:-}" /usr/local/cuda* /opt/cuda* /opt/nvidia/hpc_sdk/*/*/cuda/* /usr
}

# Usage: prepare PROGRAM
# Sets $library_path, the LD_LIBRARY_PATH for it, and either $toolkit, the directory of the CUDA libraries, or
# $no_toolkit, the reason why there is none. Fails with a message if the program cannot run here.
#
# The bundle's directories are named through $ORIGIN, which the loader takes to be the running program's directory, so
# they mean nothing to another program that inherits the variable.
# shellcheck disable=SC2016,SC2034
prepare() {
  program=$1 library_path=${LD_LIBRARY_PATH:-} toolkit='' no_toolkit=''
  if [ -n "$cuda_major" ] && ! find_toolkit; then
    no_toolkit="no CUDA $cuda_major toolkit was found${unfit:+ ($unfit)}; set CUDA_HOME to one"
    search_first '$ORIGIN/../lib/yoke-no-cuda'
  fi

  # The node's C++ library comes first: its OpenCL drivers may need one that is newer than the bundle's.
  loaded=$(trace) && case $loaded in *"not found"*) ;; *) return 0 ;; esac
  search_first '$ORIGIN/../lib/yoke-cxx'
  loaded=$(trace) && case $loaded in *"not found"*) ;; *) return 0 ;; esac

  case $loaded in
    *"version \`GLIBC_"*)
      echo "yoke: this node's C library is too old. The bundle needs glibc $glibc_alone, or $glibc_least with a" \
        "libstdc++ as new as the bundle's. Run scripts/bundle on a system as old as this one."
      ;;
    *) printf '%s\n' "yoke: the bundle cannot run here; it needs glibc $glibc_alone, and /proc. The loader says:" "$loaded" ;;
  esac >&2
  return 1
}
