#!/bin/sh
# Creates the namespace and Dogged's search attributes. It is safe to run again.
set -eu

# The server's port opens before it can answer, and a new namespace takes some seconds to be known.
retry() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 2
  done
  return 1
}

namespace() {
  temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
    temporal operator namespace create --namespace default --retention 30d
}

retry namespace
for name in DoggedAgent DoggedUser; do
  retry temporal operator search-attribute create --name "$name" --type Keyword
  retry temporal workflow count --query "$name = 'any'"
done
