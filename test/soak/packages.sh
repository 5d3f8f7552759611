#!/usr/bin/env bash
# Builds the packages from a fresh clone, and runs a query on the Debian package's files alone.
set -euo pipefail
# shellcheck source=test/common.sh
source "$(dirname "$0")/../common.sh"

install_dependencies
install_missing git dpkg-dev file unzip
work=$(mktemp -d --tmpdir pg_offload-packages.XXXXXX)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$SOURCE_DIR" "$work/clone"
cmake -S "$work/clone" -B "$work/clone/build" -G Ninja -DPG_CONFIG="$PG_CONFIG" >/dev/null
cmake --build "$work/clone/build" --target package source_archive >/dev/null
mv "$work"/clone/build/*.deb "$work"/clone/build/*.zip "$work"
rm -rf "$work/clone"

unzip -p "$work"/*.zip '*/META.json' | python3 -m json.tool | grep --quiet '"pg_offload"'
dpkg-deb --field "$work"/*.deb Package Depends Recommends
dpkg-deb --field "$work"/*.deb Depends | grep 'postgresql-[0-9]' | grep --quiet opencl
as_root apt-get install --simulate "$work"/*.deb >/dev/null

mapfile -t folders < <("$PG_CONFIG" --bindir --pkglibdir --sharedir)
mkdir "$work/root"
cp -R --parents "${folders[@]}" "$work/root"
dpkg-deb --extract "$work"/*.deb "$work/root"
chmod -R a+rX "$work"
PATH=$work/root${folders[0]}:$PATH PYTHONPATH=$SOURCE_DIR/test python3 "$SOURCE_DIR/test/suite.py" join-null-keys create_extension
