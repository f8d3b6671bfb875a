#!/bin/sh
# Usage: hack/realworld.sh MODULE_DIRECTORY [TEST_FLAG...]
#
# Builds the tests of a module of third-party operators, and runs them with no route to another host.
#
# A file testdata/OPERATOR/levelcheck_test.go needs unexported or internal code. Its first line names a package. It
# replaces that package's tests in a copy of the operator's module, and runs in testdata/OPERATOR.
set -eu
build_directory=$(cd "$(dirname "$0")/.." && pwd)/bin/$(basename "$1")
cd "$1"
shift
rm -rf "$build_directory"
mkdir -p "$build_directory"
cp go.mod go.sum "$build_directory"

# Vet and debug information only slow the build.
build_tests() { go test -c -vet=off -ldflags=-w "$@"; }

status=0
# run_tests DIRECTORY BINARY [TEST_FLAG...]
run_tests() {
	(
		cd "$1"
		shift
		if unshare -rn ip link set lo up 2>/dev/null; then
			exec unshare -rn sh -c 'ip link set lo up && exec "$@"' sh "$@"
		fi
		echo "The network is not isolated, because 'unshare -rn ip link set lo up' failed."
		exec "$@"
	) || status=1
}

set -- -test.timeout 2h -test.v "$@"
build_tests -o "$build_directory/module.test"
run_tests . "$build_directory/module.test" "$@"

for test_file in testdata/*/levelcheck_test.go; do
	directory=$(dirname "$test_file")
	test_binary=$build_directory/$(basename "$directory").test
	package=$(sed -n '1s|^// Target package: ||p' "$test_file")
	module=$(go list -find -f '{{.Module.Path}}' "$package")
	# The path is the same in each run, so that the build cache applies.
	mkdir -p "$build_directory/$module"
	cp -R "$(go list -m -f '{{.Dir}}' "$module")/." "$build_directory/$module"
	chmod -R u+w "$build_directory"
	rm -f "$build_directory/$package"/*_test.go
	cp "$test_file" "$build_directory/$package"
	go mod edit -replace "$module=$build_directory/$module" "$build_directory/go.mod"
	build_tests -modfile "$build_directory/go.mod" -o "$test_binary" "$package"
	run_tests "$directory" "$test_binary" "$@"
done
exit $status
