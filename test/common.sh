# shellcheck shell=bash
# Sourced by the commands that take a fresh machine to a running build.
#
#   BUILD_DIR  where to build (default: build)
#   PG_CONFIG  the PostgreSQL to build against (default: the distribution's, installed if missing)

SOURCE_DIR=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD_DIR=$(realpath -m "${BUILD_DIR:-$SOURCE_DIR/build}")

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

install_missing() {
  local package missing=()
  # Elsewhere the packages have other names, and CMake reports what it cannot find.
  command -v dpkg-query >/dev/null || return 0
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  if [[ ! -v package_lists_updated ]]; then
    as_root apt-get update -qq
    package_lists_updated=yes
  fi
  # Ubuntu's needrestart would restart a running PostgreSQL whose libraries were updated.
  as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's server package creates and starts a cluster unless it is told not to.
install_server_without_cluster() (
  local override=/etc/postgresql-common/createcluster.d/pg_offload.conf
  is_installed "$1" && return
  trap 'as_root rm -f "$override"' EXIT
  echo 'create_main_cluster = false' | as_root install -D --mode=644 /dev/stdin "$override"
  install_missing "$1"
)

install_dependencies() {
  install_missing g++ cmake ninja-build pkg-config python3 python3-pip locales libtimezonemap-data \
    ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd oclgrind pgbackrest \
    libasio-dev libcereal-dev libfmt-dev libicu-dev libxxhash-dev libgtest-dev libgmock-dev
  [[ -z ${PG_CONFIG:-} ]] || return 0

  local major
  install_missing postgresql-common
  major=$(/usr/share/postgresql-common/supported-versions | tail -n 1)
  install_server_without_cluster "postgresql-$major"
  install_missing "postgresql-server-dev-$major" "postgresql-$major-pgtap"
  PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
}

# Arguments go to CMake, which remembers them for later builds.
build() {
  cmake -S "$SOURCE_DIR" -B "$BUILD_DIR" -G Ninja --log-level=WARNING \
    -DPG_CONFIG="$PG_CONFIG" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@" >/dev/null
  cmake --build "$BUILD_DIR" --parallel "$(nproc)"
}

# Makes SCRATCH_DIR, unless a calling command has, and has all clusters keep their programs there. It
# is outside the checkout because under root the server runs as another user, who may not be able to
# read that.
share_programs() {
  if [[ ! -v OFFLOAD_TEST_SCRATCH ]]; then
    OFFLOAD_TEST_SCRATCH=$(mktemp -d --tmpdir pg_offload-tests.XXXXXX)
    trap 'rm -rf "$OFFLOAD_TEST_SCRATCH"' EXIT
    chmod a+rx "$OFFLOAD_TEST_SCRATCH"
  fi
  SCRATCH_DIR=$OFFLOAD_TEST_SCRATCH
  export OFFLOAD_TEST_SCRATCH OFFLOAD_TEST_PROGRAMS=${OFFLOAD_TEST_PROGRAMS:-$SCRATCH_DIR/programs}
}

# Installs the build into a copy of PostgreSQL that lasts until the shell exits, and puts that copy
# first on PATH. PostgreSQL finds share/ and lib/ relative to its binary. One that is in SCRATCH_DIR
# already needs no copy.
install_privately() {
  local folders root=
  share_programs
  PRIVATE_ROOT=$(mktemp -d --tmpdir="$SCRATCH_DIR" install.XXXXXX)
  mapfile -t folders < <("$PG_CONFIG" --bindir --pkglibdir --sharedir)
  if [[ $PG_CONFIG != "$SCRATCH_DIR"/* ]]; then
    root=$PRIVATE_ROOT
    cp -R --parents "${folders[@]}" "$root"
  fi
  DESTDIR=$root cmake --install "$BUILD_DIR" >/dev/null
  chmod -R a+rX "$PRIVATE_ROOT"
  export PATH=$root${folders[0]}:$PATH PYTHONPATH=$SOURCE_DIR/test
}

# Lets tests use en_US.UTF-8 without changing the machine's list of locales.
provide_english_locale() {
  local compiled=$BUILD_DIR/en_US.UTF-8
  [[ -f $compiled/LC_COLLATE ]] || localedef --inputfile=en_US --charmap=UTF-8 "$compiled"
  export LOCPATH=$PRIVATE_ROOT/locales
  mkdir "$LOCPATH"
  cp -R "$compiled" "$LOCPATH"
  chmod -R a+rX "$LOCPATH"
}
