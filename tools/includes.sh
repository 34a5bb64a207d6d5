#!/usr/bin/env bash
# Prints each include that points against the order of docs/architecture.md, and then fails.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A folder may include itself and the folders before it, so no two folders form a cycle.
folders=(
  kubeio/{base,json,yaml,os,meta,pki,kubeconfig,http,rest}
  manifests completions sandbox
  core/api
  core/engine/{plan,cache,driver,memory}
  core/{helper,election,interpreter,overrides,scheduler,works,removal,membership}
  core/controllers/{detector,placement,execution,binding,cluster,manager}
  core/operations/{detach,attach,reset,rotate,upgrade,drain,rescue,guard,doctor,why,get,simulate}
  core/operations/{interpret,promote}
  commands/{util,printers} commands
  cli/output cli
)

status=0
earlier=none
for folder in "${folders[@]}"; do
  earlier+="|$folder"
  if grep -Hn '^#include "' "$folder"/*.[ch]pp | grep -Ev "#include \"($earlier)/[^/]*\""; then
    status=1
  fi
done
if git ls-files 'kubeio/*pp' 'core/*pp' 'commands/*pp' 'cli/*pp' | grep -Ev "^($earlier)/[^/]*$"; then
  echo "these files are in folders that $0 does not list"
  status=1
fi
# Only the removal rule may allow a removal.
if git grep -n 'core/removal/allowed.hpp' -- '*.cpp' '*.hpp' ':!core/removal'; then
  status=1
fi
if git grep -n 'steps::remove(' -- core/controllers/{execution,binding} core/works; then
  status=1
fi
exit "$status"
