#!/usr/bin/env bash
# Usage: tools/kubernetes.sh FOLDER
# Puts into FOLDER/bin those of Kubernetes' programs that are not there, in KUBEBUILDER_ASSETS or
# in PATH. They come from conda-forge if there is a conda client, else from the official releases.
set -euo pipefail

# shellcheck source=tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

kubernetes_version=v1.34.3
etcd_version=v3.6.5
kubernetes_releases=${KUBERNETES_RELEASES_URL:-https://dl.k8s.io/release}
etcd_releases=${ETCD_RELEASES_URL:-https://github.com/etcd-io/etcd/releases/download}

[[ $# -eq 1 ]] || die "usage: $0 FOLDER"
mkdir -p "$1/bin"
folder=$(cd "$1" && pwd)

from_conda() {
  local series=${kubernetes_version#v} program
  series=${series%.*}
  say "Installing $* from conda-forge into $folder"
  conda_create "$folder/kubernetes" "kubernetes-server=$series" "kubernetes-client=$series" etcd
  for program in "$@"; do
    ln -sf "../kubernetes/bin/$program" "$folder/bin/$program"
  done
}

fetch() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 "$1" ||
    die "cannot download $1"
}

# fetch_verified URL SHA256 FILE
fetch_verified() {
  local actual
  fetch "$1" >"$3"
  actual=$(sha256sum <"$3")
  actual=${actual%% *}
  [[ $actual == "$2" ]] ||
    die "$1 has the checksum $actual, but its release says ${2:-nothing}; nothing was installed"
}

from_releases() {
  local arch program url sum
  case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) arch=$(uname -m) ;;
  esac
  downloads=$(mktemp -d "$folder/downloads.XXXXXX")
  trap 'rm -rf "$downloads"' EXIT
  for program in "$@"; do
    if [[ $program == etcd ]]; then
      local name=etcd-$etcd_version-linux-$arch
      url=$etcd_releases/$etcd_version
      say "Downloading $url/$name.tar.gz"
      sum=$(fetch "$url/SHA256SUMS" | sed -n "s/ .*$name\.tar\.gz\$//p")
      fetch_verified "$url/$name.tar.gz" "$sum" "$downloads/etcd.tar.gz"
      tar -xzf "$downloads/etcd.tar.gz" -C "$downloads" --no-same-owner --strip-components=1 \
        "$name/etcd"
    else
      url=$kubernetes_releases/$kubernetes_version/bin/linux/$arch/$program
      say "Downloading $url"
      sum=$(fetch "$url.sha256")
      fetch_verified "$url" "${sum%% *}" "$downloads/$program"
    fi
  done
  for program in "$@"; do
    chmod +x "$downloads/$program"
    mv -f "$downloads/$program" "$folder/bin/$program"
  done
}

missing=()
for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl; do
  PATH="$folder/bin:${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH" have "$program" ||
    missing+=("$program")
done

if [[ ${#missing[@]} -eq 0 ]]; then
  exit 0
elif conda_client >/dev/null; then
  from_conda "${missing[@]}"
else
  from_releases "${missing[@]}"
fi
