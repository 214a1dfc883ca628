#!/bin/sh
# A check-in agent: reports the disks that are at least PERCENT full.
# Usage: disk-space.sh PERCENT PATH...
set -eu

limit=${1:?give a percentage, then the paths to check}
shift
# Kept apart from the pipe below, so that a path that can't be read fails the agent.
usage=$(df -Pk -- "$@")

full=$(printf '%s\n' "$usage" | awk -v limit="$limit" '
    NR > 1 && match($0, /[0-9]+ +[0-9]+% +/) {
        split(substr($0, RSTART, RLENGTH), figures, " ")
        mount = substr($0, RSTART + RLENGTH)
        if (figures[2] + 0 >= limit + 0 && !seen[mount]++)
            printf "- %s is %s full, with %.1f GiB left\n", mount, figures[2], figures[1] / 1048576
    }')

if [ -z "$full" ]; then
    printf 'STATUS: nothing\nREPORT: All clear.\n'
else
    printf 'STATUS: updates\nREPORT:\n%s\n' "$full"
fi
