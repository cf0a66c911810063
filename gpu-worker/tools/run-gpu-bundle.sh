#!/bin/sh
# The `run` script of the bundle for GPU hosts.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
libraries=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export EDGESEAL_TEST_VECTORS="$here/estate-long.jsonl"
# A loader from conda would look for drivers in the prefix that it was built in.
export OPENCL_VENDOR_PATH="${OPENCL_VENDOR_PATH:-/etc/OpenCL/vendors}"

# With the host's own C and C++ libraries if they are new enough, and with ours if not.
start() {
  program=$here/bin/$1
  shift
  if [ -z "${EDGESEAL_BUNDLED_LIBC:-}" ] && LD_LIBRARY_PATH=$libraries "$program" --help >/dev/null 2>&1; then
    LD_LIBRARY_PATH=$libraries "$program" "$@"
  else
    "$here/lib/system/ld.so" --library-path "$here/lib/system:$libraries" "$program" "$@"
  fi
}

verb=${1:-all}
[ $# -eq 0 ] || shift
case $verb in
  test) start edgeseal-engine-test --gtest_brief=1 "$@" ;;
  bench) start edgeseal-bench --wall "$@" ;;
  all)
    start edgeseal-engine-test --gtest_brief=1
    start edgeseal-bench --wall --quick
    ;;
  *)
    echo "Usage: $0 [test [GOOGLETEST FLAGS] | bench [--quick] [--json] [--filter REGEX]]" >&2
    exit 2
    ;;
esac
