#!/bin/sh
# Installs kube-apiserver, etcd, kubectl and kube-controller-manager in bin/controlplane.
# Each comes from the first source that provides it: KUBEBUILDER_ASSETS, setup-envtest, conda-forge.
set -eu

version=1.34
root=$(cd "$(dirname "$0")/.." && pwd)
output_directory=$root/bin/controlplane
mkdir -p "$output_directory"

is_any_missing() {
	for program in "$@"; do
		[ -x "$output_directory/$program" ] || return 0
	done
	return 1
}

# link_missing SOURCE_DIRECTORY PROGRAM... links the programs that are still missing.
link_missing() {
	source_directory=$(cd "$1" && pwd)
	shift
	for program in "$@"; do
		if is_any_missing "$program" && [ -x "$source_directory/$program" ]; then
			ln -sf "$source_directory/$program" "$output_directory/$program"
		fi
	done
}

if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
	link_missing "$KUBEBUILDER_ASSETS" kube-apiserver etcd kubectl kube-controller-manager
fi

if is_any_missing kube-apiserver etcd kubectl; then
	if assets=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use "$version.x" --bin-dir "$root/bin/envtest" -p path); then
		link_missing "$assets" kube-apiserver etcd kubectl
	else
		echo "setup-envtest could not download; trying conda-forge" >&2
	fi
fi

# setup-envtest does not provide kube-controller-manager.
if is_any_missing kube-apiserver kubectl kube-controller-manager && command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$root/bin/conda" --channel conda-forge "kubernetes-server=$version" "kubernetes-client=$version"
	link_missing "$root/bin/conda/bin" kube-apiserver kubectl kube-controller-manager
fi

# conda-forge's etcd is too old for streaming lists.
if is_any_missing etcd; then
	go build -C "$root/hack/etcd" -o "$output_directory/etcd" .
fi

for program in kube-apiserver etcd kubectl kube-controller-manager; do
	if is_any_missing "$program"; then
		echo "$program not found; install micromamba and rerun this script, or copy the binary for Kubernetes $version to $output_directory" >&2
		exit 1
	fi
done
echo "$output_directory"
