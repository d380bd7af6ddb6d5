#!/bin/sh
# Runs the tests with the C kernels under the address and undefined-behaviour
# sanitizers. Arguments go to go test. Set CC to choose between gcc and clang.
set -eu
cd "$(dirname "$0")"
export CGO_ENABLED=1
export CGO_CFLAGS="-g1 -fsanitize=undefined -fno-sanitize-recover=all"
# Checks by call compile four times as fast as inline ones. clang ignores this.
CGO_CFLAGS="$CGO_CFLAGS --param=asan-instrumentation-with-call-threshold=0 -Wno-unused-command-line-argument"
export CGO_LDFLAGS="-fsanitize=undefined"
exec go test -vet=off -asan "$@" .
