# shellcheck shell=bash

# StarPU warns at every start unless the directory of models that it was installed with exists. yoke reads none from
# there, so the path is cut down to "/".
relocate_starpu() {
  local offset
  offset=$(LC_ALL=C grep -aboP '(?<=\x00/)[^\x00]*/share/starpu/perfmodels/sampling' "$1") || return 0
  printf '\0' | dd "of=$1" bs=1 "seek=${offset%%:*}" conv=notrunc status=none
}
