#!/bin/sh
# Rebuilds and audits through a running stack, with a key of its own.
# Usage: smoke-test.sh DEMO_FOLDER AUDIT_ADDRESS WORKER_ADDRESS
set -eu
name=smoke-test-$(date +%s)
EXAUDIT_API_KEY=$(exaudit keys create "$1/model" "$name" --right score --right exemplars --right admin)
export EXAUDIT_API_KEY
trap 'exaudit keys revoke "$1/model" "$name"' EXIT

exaudit index build --server "$3"
exaudit audit --server "$2" "$1/note.txt" --json | grep -q '"snippet"'
echo "The stack works."
