#!/bin/sh
# Usage: make-gpu-bundle.sh BIN_FOLDER OUTPUT.tar.gz
# Packs the engines' tests and benchmark with every library they load, for a host with no toolchain.
set -eu
binaries=$1
output=$2
tools=$(dirname "$0")
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
bundle=$staging/edgeseal-gpu-bundle
mkdir -p "$bundle/bin" "$bundle/lib/system"

cp "$binaries/edgeseal-engine-test" "$binaries/edgeseal-bench" "$bundle/bin"
cp "$tools/../../proto/vectors/estate-long.jsonl" "$tools/../../LICENSE" "$bundle"
install -m 755 "$tools/run-gpu-bundle.sh" "$bundle/run"

ldd "$binaries/edgeseal-engine-test" "$binaries/edgeseal-bench" >"$staging/libraries"
if grep "not found" "$staging/libraries" >&2; then exit 1; fi
sed -n 's|^[[:space:]][^/]*\(/.*\) (0x.*|\1|p' "$staging/libraries" | sed 's/.* => //' | sort -u |
  while read -r library; do
    case ${library##*/} in
      ld-*) cp "$library" "$bundle/lib/system/ld.so" ;;
      # Drivers load these too, and may need the host's newer ones.
      libc.so* | libm.so* | libdl.so* | libpthread.so* | librt.so* | libstdc++.so* | libgcc_s.so*)
        cp "$library" "$bundle/lib/system" ;;
      *) cp "$library" "$bundle/lib" ;;
    esac
  done

# A driver may load these parts of the C library, and they must match the rest of it.
libc=$(sed -n 's|.*libc\.so\.6 => \(.*\) (0x.*|\1|p' "$staging/libraries" | head -n 1)
for part in libdl.so.2 libpthread.so.0 librt.so.1; do
  [ ! -e "${libc%/*}/$part" ] || cp "${libc%/*}/$part" "$bundle/lib/system"
done

tar -czf "$output" -C "$staging" edgeseal-gpu-bundle
echo "Wrote $output. On the GPU host, unpack it and start edgeseal-gpu-bundle/run."
