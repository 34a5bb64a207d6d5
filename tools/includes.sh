#!/usr/bin/env bash
# Prints each include that points against the layers of docs/architecture.md, and then fails.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."

decisions='kubeio|manifests|core/(api|engine|runtime|helper|interpreter|removal|controllers|operations|placement|execution|lifecycle)'
declare -A may_include=(
  [kubeio]=''
  [sandbox]='kubeio'
  [core/api]='kubeio|core/runtime'
  [core/runtime]='kubeio|core/(api|engine)'
  [core/helper]='kubeio|core/(api|runtime)'
  [core/removal]='kubeio|core/(api|runtime|helper|interpreter|execution)'
  [core/placement]=$decisions
  [core/execution]=$decisions
  [core/lifecycle]=$decisions
  [core/diagnosis]='kubeio|core'
  [commands]='kubeio|core|sandbox|completions'
  [cli]='kubeio|core|commands'
)

status=0
for layer in "${!may_include[@]}"; do
  if grep -rn '^#include "' "$layer" | grep -Ev "#include \"($layer|${may_include[$layer]})/"; then
    status=1
  fi
done
# Only the removal rule may allow a removal.
if git grep -n 'core/removal/allowed.hpp' -- '*.cpp' '*.hpp' ':!core/removal'; then
  status=1
fi
if git grep -n 'steps::remove(' -- core/execution core/controllers/binding; then
  status=1
fi
exit "$status"
