#!/bin/sh
# A check-in agent: reports the Git repositories that hold uncommitted or unpushed work.
# Usage: uncommitted-work.sh REPOSITORY...
set -eu

[ "$#" -gt 0 ] || set -- .
report=""
for repository in "$@"; do
    root=$(git -C "$repository" rev-parse --show-toplevel)
    changes=$(git -C "$root" --no-optional-locks status --porcelain)
    if [ -n "$changes" ]; then
        report="$report
- ${root##*/} has uncommitted files: $(printf '%s\n' "$changes" | grep -c '')"
    fi
    # A branch with no upstream has nothing to be ahead of.
    ahead=$(git -C "$root" rev-list --count '@{upstream}..HEAD' 2>/dev/null || echo 0)
    if [ "$ahead" -gt 0 ]; then
        report="$report
- ${root##*/} has unpushed commits: $ahead"
    fi
done

if [ -z "$report" ]; then
    printf 'STATUS: nothing\nREPORT: All clear.\n'
else
    printf 'STATUS: updates\nREPORT:%s\n' "$report"
fi
