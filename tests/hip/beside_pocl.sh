#!/bin/bash
# The commands that load every API survive HIP beside PoCL, and HIP can still be named.
set -euo pipefail
"$GPUFERRY" devices | grep '^hip'
"$GPUFERRY" doctor --json --device hip | grep '"hip:0"'
