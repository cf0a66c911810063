# shellcheck shell=bash disable=SC2034,SC2154
# Where things are built and installed, and whether they are up to date. The caller sets `package`.
# Every command runs this, so it starts as few processes as it can.

cache=${EDGESEAL_CACHE:-${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/edgeseal}
[[ $cache == /* ]] || cache=$PWD/$cache
toolchain_prefix=$cache/toolchain
programs_prefix=$cache/programs

# What the build reads. A name that does not exist is passed over.
SOURCES=(CMakeLists.txt package.json package-lock.json tsconfig.json
  cli console edge-client gateway gpu-worker lib native proto setup)

is_prebuilt() { [ "${EDGESEAL_PREBUILT:-0}" != 0 ]; }

# npm may replace an installed package's folder at any time, so nothing is built in it.
if is_prebuilt || [[ $package != */node_modules/* && -w $package ]]; then
  root=$package
else
  root=$(cksum <<<"$package")
  root=$cache/builds/${root%% *}
fi
stamps=$root/build/setup

is_built() { is_prebuilt || [ -e "$stamps/run" ]; }

# Compares change times: npm gives every file of every version the same modification time.
is_fresh() {
  local goal=$1 program=cli name present=()
  [ "$goal" != relay ] || program=relay
  [[ $goal != test && -e $stamps/$goal && -e $root/build/js/$program.js ]] || return 1
  for name in "${SOURCES[@]}"; do [ ! -e "$package/$name" ] || present+=("$package/$name"); done
  [ -z "$(find "${present[@]}" \( -name test -o -name node_modules \) -prune -o \
    -cnewer "$stamps/$goal" -print -quit)" ]
}

uses_toolchain_prefix() { [ -e "$stamps/toolchain-prefix" ]; }

use_installed_tools() {
  PATH=$PATH:/usr/sbin
  [ ! -d "$programs_prefix" ] || PATH=$programs_prefix/first:$PATH:$programs_prefix/bin:$programs_prefix/sbin
  if uses_toolchain_prefix; then PATH=$toolchain_prefix/bin:$PATH; fi
  export PATH
}

# What `conda activate` does. Only compiling needs it.
activate_toolchain() {
  uses_toolchain_prefix || return 0
  export CONDA_PREFIX=$toolchain_prefix
  local script
  set +eu
  for script in "$toolchain_prefix"/etc/conda/activate.d/*.sh; do
    # shellcheck source=/dev/null
    . "$script" >/dev/null 2>&1
  done
  set -eu
}
