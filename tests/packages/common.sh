# What the tests of the packages share. Each works in $work, away from the checkout.
set -euo pipefail
# shellcheck disable=SC2034 # the tests use it
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "$0:$LINENO: failed: $BASH_COMMAND" >&2' ERR
set -E

# `has_backends COMMAND...` asks for JSON, and finds no back end left out.
has_backends() {
    "$@" devices --json | python3 -c '
import json, sys
devices = json.load(sys.stdin)["devices"]
assert {device["id"].split(":")[0] for device in devices} >= {"cuda", "hip", "opencl", "vulkan", "opengl"}
assert "built without" not in str(devices), devices'
}

# `has_notices FOLDER NAME...`
has_notices() {
    local name
    for name in "${@:2}" {opencl,vulkan,opengl}-headers; do
        grep -qi copyright "$1/$name.txt"
    done
}
