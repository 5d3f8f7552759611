#!/usr/bin/env bash
# Follows the manual in fresh Debian 12 roots: the README's two commands in one, and in another the
# Debian package with its upgrade and removal, and then `pgxn install`. Arguments go to test/run.
set -euo pipefail

RELEASED=52c464a
QUERY='SELECT n % 3, count(*), sum(n) FROM numbers GROUP BY 1 ORDER BY 1'

apt_install() { apt-get install -qq --yes "$@" >/dev/null; }

sql() {
  local statement commands=()
  for statement; do commands+=(--command="$statement"); done
  runuser --user postgres -- psql --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "${commands[@]}"
}

turn_on() {
  sql 'CREATE EXTENSION pg_offload' "ALTER DATABASE postgres SET session_preload_libraries = 'pg_offload'"
}

turn_off() { sql 'ALTER DATABASE postgres RESET session_preload_libraries' 'DROP EXTENSION pg_offload'; }

check_query() {
  local plan force='SET pg_offload.device = cpu'
  [[ $(sql "SELECT extversion FROM pg_extension WHERE extname = 'pg_offload'") == "$1" ]]
  plan=$(sql "$force" "EXPLAIN ANALYZE $QUERY")
  [[ $plan == *OffloadAgg* && $plan != *Fallback* ]]
  [[ $(sql "$force" "$QUERY") == "$(sql 'SET pg_offload.enabled = off' "$QUERY")" ]]
  echo "version $1 gives PostgreSQL's answer on the device"
}

check_removed() {
  [[ -z $(find /usr -name '*pg_offload*') ]]
  [[ $(sql 'SELECT count(*) FROM numbers') == 100000 ]]
  echo 'no file is left, and PostgreSQL still answers'
}

as_developer() {
  cd /exchange/pg_offload
  test/demo
  test/run "$@"

  apt_install dpkg-dev file git
  cmake --build build --target package source_archive >/dev/null
  git worktree add --quiet --detach ../released $RELEASED
  cmake -S ../released -B ../released/build -G Ninja >/dev/null
  cmake --build ../released/build --target package >/dev/null
  install -D --target-directory=/exchange/packages/new build/*.deb build/*.zip
  install -D --target-directory=/exchange/packages/old ../released/build/*.deb
}

as_administrator() {
  cd /
  apt_install /exchange/packages/old/*.deb
  # Version 0.1 cannot compile without a PATH, and Debian gives PostgreSQL none.
  echo "PATH = '/usr/bin'" >>/etc/postgresql/15/main/environment
  pg_ctlcluster 15 main start
  sql 'CREATE TABLE numbers AS SELECT generate_series(1, 100000) AS n'
  turn_on
  check_query 0.1

  apt_install /exchange/packages/new/*.deb
  check_query 0.1
  sql 'ALTER EXTENSION pg_offload UPDATE'
  check_query 0.2
  pg_ctlcluster 15 main stop
  sed -i '/^PATH/d' /etc/postgresql/15/main/environment
  rm -r /var/lib/postgresql/15/main/pg_stat_tmp/pg_offload/programs
  pg_ctlcluster 15 main start
  check_query 0.2
  turn_off
  apt-get purge -qq --yes postgresql-15-offload >/dev/null
  check_removed

  # The packages that docs/install.md lists.
  local needed
  read -ra needed <<<"$(sed -n '/apt-get install g++/,/[^\\]$/p' /exchange/pg_offload/docs/install.md |
    sed 's/.*apt-get install//' | tr -d '\\\n')"
  apt_install --no-install-recommends pgxnclient "${needed[@]}"
  pgxn install /exchange/packages/new/*.zip >/dev/null
  turn_on
  check_query 0.2
  turn_off
  pgxn uninstall /exchange/packages/new/*.zip >/dev/null
  check_removed
}

# The root has process IDs and mounts of its own, so both end with the command.
in_root() {
  # shellcheck disable=SC2016 # the inner shell expands these
  as_root unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$0" "$0"
    mount --types proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    mount --rbind /sys "$0/sys"
    mount --types tmpfs tmpfs "$0/dev/shm"
    mount --bind "$0/../exchange" "$0/exchange"
    chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
      PIP_CERT=/exchange/certificates.crt /exchange/pg_offload/test/soak/installs.sh "$@"' "$roots/$1" "--as-$1" "${@:2}"
}

if [[ ${1:-} == --as-* ]]; then
  trap 'echo "failed: $BASH_COMMAND" >&2' ERR
  set -o errtrace
  apt-get update -qq
  "as_${1#--as-}" "${@:2}"
  exit
fi

# shellcheck source=test/common.sh
source "$(dirname "$0")/../common.sh"
install_missing debootstrap git ca-certificates
roots=$(mktemp -d --tmpdir pg_offload-installs.XXXXXX)
trap 'as_root rm -rf --one-file-system "$roots"' EXIT
git clone --quiet "$SOURCE_DIR" "$roots/exchange/pg_offload"
# This machine's own, in case pip must go through a proxy.
cp /etc/ssl/certs/ca-certificates.crt "$roots/exchange/certificates.crt"
as_root chown -R root: "$roots/exchange"
as_root debootstrap bookworm "$roots/developer" >/dev/null
as_root mkdir "$roots/developer/exchange"
# No package is to start a service by itself.
printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin "$roots/developer/usr/sbin/policy-rc.d"
as_root cp -a "$roots/developer" "$roots/administrator"
in_root developer "$@"
in_root administrator
