#!/bin/sh
# The plan of the store's experiment, committed before it was played. docs/experiments.md has the result.
#
# Question: does an empty store learn house rules while it serves, and keep few lessons?
# Main measure: success on the first ten tasks against the last ten, and the lessons that remain against the six rules.
# There is no arm without memory and the tasks differ, so this describes one run and tests nothing.
# It is played once, and whatever comes out is published.
exec go run ./bench/sequence -house 1230 -limit 30 -seed 1 "$@"
