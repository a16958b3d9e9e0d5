# shellcheck shell=bash
# Shared by the scripts in this folder, which source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
# shellcheck disable=SC2034
mapfile -t libraries <"$root/packaging/libraries.txt"

missing_packages() {
  local package
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || echo "$package"
  done
}

# Installs those of the named Debian packages that are absent.
need_packages() {
  local missing sudo=()
  if ! command -v dpkg-query >/dev/null; then
    echo "gpuwhy: not a Debian system; assuming the equivalents of these are installed: $*" >&2
    return
  fi
  mapfile -t missing < <(missing_packages "$@")
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "gpuwhy: these packages are missing, and installing needs root: ${missing[*]}" >&2
      return 1
    fi
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_packages FOLDER PACKAGE… needs no root, since it keeps package lists of its own.
unpack_packages() (
  folder=$(realpath -m "$1")
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  mkdir -p lists/partial "$folder"
  apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download "${@:2}"
  # This one only names the package of the distribution's release of Boost.
  for package in libboost-dev_*.deb; do
    [ ! -e "$package" ] || "${apt[@]}" download "$(dpkg-deb --field "$package" Depends)"
  done
  for package in *.deb; do dpkg-deb --extract "$package" "$folder"; done
)

need_venv() {
  [ -x "$venv/bin/pip" ] && return
  need_packages ca-certificates python3 python3-venv
  python3 -m venv "$venv"
}

need_python_tools() {
  need_venv
  cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt" && return
  "$venv/bin/pip" install -q --disable-pip-version-check -r "$root/scripts/requirements.txt"
  cp "$root/scripts/requirements.txt" "$venv/requirements.txt"
}
