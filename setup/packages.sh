# shellcheck shell=bash disable=SC2154
# Gets what packages.txt lists: from the system, else from apt as root, else from conda-forge into the cache.

DEBIAN=3 CONDA=4

# The need `relay` is the part of `run` that makes WebAssembly and bundles.
rows_for() {
  awk -v needs=" $* " 'NF == 4 && (index(needs, " " $1 " ") ||
    (needs == " relay " && $2 ~ /^(node|compiler:(c[+][+]|ar|emcc)|program:(cmake|ninja))$/))' "$package/setup/packages.txt"
}

# The names in one column of the rows on standard input.
column_of() { awk -v n="$1" 'NF && $n != "-" { gsub(",", "\n", $n); print $n }' | sort -u; }

any_file() { compgen -G "$1" >/dev/null; }

passes() {
  local what=${1#*:} name
  case $1 in
    node) has npm && node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 100 + +b < 2019 ? 1 : 0)' ;;
    opencl) any_file "${CONDA_PREFIX:-}/etc/OpenCL/vendors/*.icd" || any_file '/etc/OpenCL/vendors/*.icd' || [[ $OSTYPE == darwin* ]] ;;
    library:*) [ -e "$programs_prefix/include/$what" ] || passes "header:$what" ;;
    header:*)
      # shellcheck disable=SC2086
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$what" | "${CXX:-c++}" ${CPPFLAGS:-} -E -x c++ -
      ;;
    *)
      for name in ${what//|/ }; do has "$name" && return; done
      return 1
      ;;
  esac >/dev/null 2>&1
}

missing_rows() {
  local need check sources
  rows_for "$@" | while read -r need check sources; do
    passes "$check" || echo "$need $check $sources"
  done
}

can_use_apt() { [ "$EUID" = 0 ] && has apt-get && ! uses_toolchain_prefix; }

apt_get() { DEBIAN_FRONTEND=noninteractive apt-get -y -o DPkg::Lock::Timeout=600 "$@"; }

apt_install() {
  local name known=() policy=/usr/sbin/policy-rc.d
  step "updating apt's package lists" apt_get update
  # Ubuntu lacks some of Debian's names, and one unknown name would fail them all.
  for name in "$@"; do
    if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then known+=("$name"); fi
  done
  [ ${#known[@]} -gt 0 ] || return 0
  # Debian would start each server that it installs, on its usual port. edgeseal starts its own.
  if [ ! -e $policy ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
  fi
  step "installing with apt: ${known[*]}" apt_get install --no-install-recommends "${known[@]}"
}

# conda's own Python library can fetch micromamba by channel name, on any platform.
fetch_micromamba() {
  python3 -m pip install --upgrade --target "$cache/rattler" py-rattler &&
    PYTHONPATH=$cache/rattler python3 "$package/setup/fetch_micromamba.py" "$cache/micromamba"
}

find_conda() {
  for conda in micromamba "$cache/micromamba/bin/micromamba" mamba conda; do has "$conda" && return; done
  if ! python3 -m pip --version >/dev/null 2>&1; then
    can_use_apt || fail "the missing tools come from conda-forge, which takes micromamba, conda or Python's pip." \
      "Install one of those (micromamba needs no root), or the tools that 'edgeseal doctor' lists"
    apt_install python3-pip ca-certificates
  fi
  step "fetching micromamba into $cache" fetch_micromamba
  conda=$cache/micromamba/bin/micromamba
}

# conda_install PREFIX NAME...
conda_install() {
  local prefix=$1 verb=install conda
  shift
  make_folder "$cache"
  exec 8>"$cache/lock"
  lock 8
  find_conda
  # micromamba ignores the usual variable, by which the authority of a company's proxy is trusted.
  if [ -f "${SSL_CERT_FILE:-}" ]; then local -x MAMBA_SSL_VERIFY=${MAMBA_SSL_VERIFY:-$SSL_CERT_FILE}; fi
  # A prefix whose creation was cut short is made again.
  if [ ! -e "$prefix/.complete" ]; then verb=create && rm -rf "$prefix"; fi
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} step "installing from conda-forge into $prefix: $*" \
    "$conda" $verb -y -p "$prefix" --override-channels -c conda-forge "$@"
  touch "$prefix/.complete"
  exec 8>&-
}

# Libraries must match the compiler that uses them, so one that is missing brings the whole toolchain.
install_toolchain() {
  # shellcheck disable=SC2046
  conda_install "$toolchain_prefix" $({ rows_for run; rows_for "$@" | grep -E ' (compiler|header):'; } | column_of $CONDA)
  # CMake remembers which tools it found, and which it did not.
  rm -rf "$root/build/CMakeCache.txt" "$root/build/CMakeFiles"
  touch "$stamps/toolchain-prefix"
  use_installed_tools
  activate_toolchain
}

install_programs() {
  local name
  # One that conda-forge lacks on this platform should not keep the others out.
  for name in "$@"; do (conda_install "$programs_prefix" "$name") || true; done
  # Only Node goes ahead of the system's programs, as the system's may be too old.
  if [ -x "$programs_prefix/bin/node" ]; then
    mkdir -p "$programs_prefix/first"
    ln -sf ../bin/node ../bin/npm ../bin/npx "$programs_prefix/first"
  fi
  use_installed_tools
}

describe_rows() {
  awk '{ sub(/^[a-z]+:/, "", $2); printf "  %-32s apt: %-28s conda-forge: %s\n", $2 == "node" ? "node 20.19+, npm" : $2, $3, $4 }'
}

# shellcheck disable=SC2086
install_packages() {
  local missing names
  missing=$(missing_rows "$@")
  names=$(column_of $DEBIAN <<<"$missing")
  if [ -n "$names" ] && can_use_apt; then
    apt_install $names
    missing=$(missing_rows "$@")
  fi
  if awk '$4 != "-"' <<<"$missing" | grep -E ' (compiler:|header:|opencl )' >/dev/null; then
    install_toolchain "$@"
    missing=$(missing_rows "$@")
  fi
  names=$(column_of $CONDA <<<"$missing")
  if [ -n "$names" ]; then
    install_programs $names
    missing=$(missing_rows "$@")
  fi
  [ -n "$missing" ] || return 0
  say "these could not be installed, and whatever needs them will fail:"
  describe_rows <<<"$missing" >&2
  if grep '^run ' <<<"$missing" >/dev/null; then fail "install them, and run the command again"; fi
}
