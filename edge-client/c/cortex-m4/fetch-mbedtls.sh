#!/usr/bin/env bash
# fetch-mbedtls.sh FOLDER: unpacks Mbed TLS's own source there, from Debian 12's source package. It needs no root,
# and leaves apt's settings and lists as they are.
set -euo pipefail
tarball=mbedtls_2.28.3.orig.tar.gz
sha256=3b4953aa55a681e084d31892d9904cc5328d6b4958ea57b90ae4b4f94ae69a8d

folder=$1
[ ! -e "$folder" ] || exit 0
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,sources,cache,unpacked}

# The system's own Debian mirror, whichever release it runs.
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | awk '/\/debian\/$/ && !found++')
[ -n "$mirror" ] || { echo "apt knows no Debian mirror; unpack Mbed TLS 2.28 into $folder yourself" >&2 && exit 1; }
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >"$work/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache")
"${apt[@]}" update
(cd "$work" && "${apt[@]}" source --download-only --tar-only mbedtls && sha256sum --check --quiet <<<"$sha256  $tarball")
tar -x -z -o -f "$work/$tarball" -C "$work/unpacked" --strip-components=1 --wildcards '*/include' '*/library' '*/LICENSE'
mv "$work/unpacked" "$folder"
