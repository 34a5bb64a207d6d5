# shellcheck shell=bash disable=SC2034
# What ./dev installs. It is sourced in the project's root.

# shellcheck source=tools/common.sh
source tools/common.sh

build_packages=(
  g++ cmake ninja-build ccache pkg-config curl ca-certificates
  libcli11-dev libcurl4-openssl-dev libssl-dev libyaml-cpp-dev libfmt-dev nlohmann-json3-dev
  libexpected-dev liblua5.2-dev doctest-dev libmicrohttpd-dev libmimalloc-dev libuv1-dev
)
test_packages=(
  python3 python3-pytest python3-pytest-xdist python3-jsonschema python3-yaml faketime openssl
  bash-completion zsh fish man-db
)
bench_packages=(python3 python3-jsonschema python3-hpack openssl time)
packaging_packages=(dpkg-dev file)
fuzz_packages=(clang libclang-rt-dev)
lint_packages=(git python3 clang-format clang-tidy shellcheck mypy)
ruff_version=0.16

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# One broken source fails the update, and need not matter to what is installed next.
update_package_lists() {
  as_root apt-get update -qq || say "apt-get update failed; going on with the old lists"
}

need_packages() {
  if ! have dpkg-query || ! have apt-get; then
    say "This is not Debian or Ubuntu, so install your system's counterparts of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) != \
      installed* ]]; then
      missing+=("$package")
    fi
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  say "Installing with apt-get: ${missing[*]}"
  [[ $EUID -eq 0 ]] || have sudo ||
    die "there is no sudo; as root, run: apt-get install ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# Debian does not package ruff. Its version is pinned because its formatting changes.
need_ruff() {
  if [[ $(.tools/ruff/bin/ruff --version 2>/dev/null) == "ruff $ruff_version."* ]]; then
    return
  fi
  if conda_client >/dev/null; then
    say "Installing ruff $ruff_version from conda-forge into .tools/"
    conda_create "$PWD/.tools/ruff" "ruff=$ruff_version"
  else
    need_packages python3-venv
    say "Installing ruff $ruff_version with pip into .tools/"
    /usr/bin/python3 -m venv --clear .tools/ruff
    .tools/ruff/bin/pip install --quiet "ruff==$ruff_version.*"
  fi
}

# Debian does not package Helm either, which the tests of the chart run.
need_helm() {
  if PATH=$PATH:$PWD/.tools/bin have helm; then
    return
  fi
  conda_client >/dev/null || die "the tests need helm; install it, or a conda client"
  say "Installing helm from conda-forge into .tools/"
  conda_create "$PWD/.tools/helm" kubernetes-helm
  mkdir -p .tools/bin
  ln -sf ../helm/bin/helm .tools/bin/helm
}

# The tests of the alert rules run promtool. Its package is only unpacked, because installing the
# package would start a Prometheus server.
need_promtool() {
  if PATH=$PATH:$PWD/.tools/bin have promtool; then
    return
  fi
  have apt-get || die "the tests need promtool, which comes with Prometheus; install it"
  say "Unpacking promtool into .tools/"
  update_package_lists
  local package=prometheus scratch
  if apt-cache show promtool 2>/dev/null | grep -q '^Filename:'; then
    package=promtool # Newer releases of Debian have split it off.
  fi
  scratch=$(mktemp -d)
  (cd "$scratch" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb .)
  install -D "$scratch/usr/bin/promtool" .tools/bin/promtool
  rm -rf "$scratch"
}
