#!/bin/sh
# Trains the demo's model, once, and makes the key with which audit calls inference.
set -eu
demo=$1
key=$EXAUDIT_SECRETS_DIR/exaudit_api_key

if [ ! -e "$demo/model/release.json" ]; then
  if [ -e "$demo/model" ]; then
    exaudit train "$demo/notes" --out "$demo/model" --epochs 10 --fine-tune-epochs 10 --resume
  else
    exaudit demo --out "$demo"
  fi
fi

if [ ! -s "$key" ] || [ ! -e "$demo/model/keys.json" ]; then
  exaudit keys create "$demo/model" "audit-$(date +%s)" --right score >"$key.new"
  mv "$key.new" "$key"
fi
