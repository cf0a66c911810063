#!/bin/sh
# Usage: oclgrind.sh OCLGRIND COMMAND...
# oclgrind exits 0 whatever it finds, so this fails on anything in its log.
# It cannot run some intrinsics that optimising and inlining produce, so both are off.
set -eu
oclgrind=$1
shift
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
EDGESEAL_OPENCL_DEVICE=Oclgrind EDGESEAL_CACHE=$folder \
  "$oclgrind" --build-options "-cl-opt-disable -DINLINE=static" \
  --check-api --data-races --uniform-writes --max-errors 5 --log "$folder/log" "$@"
cat "$folder/log"
test ! -s "$folder/log"
