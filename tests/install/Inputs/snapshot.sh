#!/usr/bin/env bash
# snapshot.sh FOLDER: makes a git repository of the checkout as it is now, committed or not.
set -euo pipefail

git init --quiet --initial-branch=main "$1"
snapshot=(git --git-dir="$1/.git" --work-tree="$(realpath "$(dirname "$0")/../../..")"
  -c user.name=test -c user.email=test@localhost)
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --no-gpg-sign --message=Snapshot
