#!/usr/bin/env bash
# Takes an application with a database volume through an outage, a drain and a detach on a sandbox,
# and shows that nothing is lost and that nothing is left. It fails if any of that is not so.
set -euo pipefail

application=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/docs/examples/shop.yaml
work=$(mktemp -d)
trap 'musterctl sandbox down --dir "$work/sandbox" >/dev/null 2>&1; rm -rf "$work"' EXIT
cd "$work"
cp "$application" .
export KUBECONFIG=sandbox/karmada.kubeconfig KUBECACHEDIR=$work/cache

title() { printf '\n== %s\n' "$*"; }

run() {
  printf '$ %s\n' "$*"
  "$@"
}

# run_to_exit CODE COMMAND...
run_to_exit() {
  local code=0
  run "${@:2}" || code=$?
  echo "(exit $code)"
  ((code == $1)) || { echo "expected exit $1" >&2 && exit 1; }
}

on() { kubectl --kubeconfig "sandbox/$1.kubeconfig" "${@:2}"; }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 90))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "gave up waiting for $1" >&2 && exit 1; }
    sleep 0.3
  done
}

web=(ingress/web service/web deployment/web hpa/web pdb/web configmap/web)
database=(statefulset/db service/db secret/db pod/db-0 pvc/data-db-0)

serves_web() {
  on "$1" get -n shop "${web[@]}" &&
    [[ $(on "$1" get -n shop deployment/web -o 'jsonpath={.status.availableReplicas}') == 2 ]]
}
serves_database() {
  on "$1" get -n shop "${database[@]}" && on "$1" wait -n shop pod/db-0 --for=condition=Ready --timeout=0
}
has_no_web() { [[ -z $(on "$1" get -n shop "${web[@]}" --ignore-not-found -o name) ]]; }

# identify MEMBER OBJECT...: their UIDs, whether they are being deleted, and the member's volumes.
identify() {
  local columns=KIND:.kind,NAME:.metadata.name,UID:.metadata.uid,DELETED:.metadata.deletionTimestamp
  on "$1" get -n shop "${@:2}" -o "custom-columns=$columns"
  on "$1" get persistentvolumes -o custom-columns=VOLUME:.metadata.name,CLAIM:.spec.claimRef.name,STATUS:.status.phase
}

is_evicting() { musterctl get clusters "$1" -o 'jsonpath={.spec.taints[*].effect}' | grep -q NoExecute; }
is_clear() { musterctl get clusters "$1" -o 'jsonpath={.spec.taints[*].effect}.' | grep -qx '\.'; }

# Every kind that an attachment or the application is made of, on all three clusters.
inventory() {
  local kinds=namespaces,serviceaccounts,secrets,configmaps,services,deployments,roles,rolebindings
  kinds+=,clusterroles,clusterrolebindings,certificatesigningrequests,leases
  kinds+=,statefulsets,pods,persistentvolumeclaims,persistentvolumes,ingresses
  for cluster in karmada member1 member2; do
    on "$cluster" get "$kinds" -A -o name | sed "s/^/$cluster /"
  done
  on karmada get clusters,works,resourcebindings -A -o name
}

title "A control plane and two clusters, with failover on and impatient"
run musterctl sandbox up --dir sandbox --members 2 \
  --reconcile-arg=--feature-gates=Failover=true --reconcile-arg=--enable-no-execute-taint-eviction \
  --reconcile-arg=--cluster-status-update-frequency=1s --reconcile-arg=--cluster-failure-threshold=1s \
  --reconcile-arg=--cluster-success-threshold=1s --reconcile-arg=--failover-eviction-timeout=1s \
  --reconcile-arg=--graceful-eviction-timeout=2s
for member in member1 member2; do
  for namespace in kube-system kube-public kube-node-lease; do
    await "$member to settle" on "$member" get -n "$namespace" serviceaccount/default configmap/kube-root-ca.crt
  done
done
before=$(inventory)

title "Attach member1 in push mode, and give it a web shop with a database"
run musterctl join member1 --cluster-kubeconfig sandbox/member1.kubeconfig
run kubectl apply -f shop.yaml
await "the web tier on member1" serves_web member1
await "the database on member1" serves_database member1
identify member1 "${web[@]}" "${database[@]}" | tee application.before
identify member1 "${database[@]}" >database.before

title "member1 crashes, and stays down past its toleration and the eviction timeout"
run musterctl sandbox stop --kill --dir sandbox member1 | sed -n 1p
await "the NoExecute taint" is_evicting member1
sleep 4
run musterctl get clusters
run musterctl sandbox start --dir sandbox member1 | sed -n 1p
await "member1 to be Ready" is_clear member1
sleep 2
run musterctl get clusters
diff application.before <(identify member1 "${web[@]}" "${database[@]}")
echo "Every UID is the same: with nowhere else to go, nothing was evicted."

title "Attach member2 in pull mode"
read -r _ _ address _ token _ pin <<<"$(musterctl token create --ttl 5m --print-register-command)"
echo "\$ musterctl register $address --token TOKEN --discovery-token-ca-cert-hash $pin --kubeconfig sandbox/member2.kubeconfig"
musterctl register "$address" --token "$token" --discovery-token-ca-cert-hash "$pin" --kubeconfig sandbox/member2.kubeconfig
musterctl token delete "${token%.*}"
run musterctl get clusters

title "Drain member1: the web tier moves as a whole, and the database stays with its volume"
run_to_exit 1 musterctl drain member1
serves_web member2 >/dev/null
await "the web tier to leave member1" has_no_web member1
identify member2 "${web[@]}" >web.before
run kubectl --kubeconfig sandbox/member2.kubeconfig get -n shop "${web[@]}"
diff database.before <(identify member1 "${database[@]}")

title "A detach that would destroy the volume is refused, even with --yes"
run_to_exit 3 musterctl unjoin member1 --yes --cluster-kubeconfig sandbox/member1.kubeconfig
diff database.before <(identify member1 "${database[@]}")

title "Detach member1, and leave the database running there"
# Without its policy, the database is not started again, empty, on member2.
run kubectl delete -n shop propagationpolicy/db
run musterctl unjoin member1 --yes --keep-workloads --cluster-kubeconfig sandbox/member1.kubeconfig
run musterctl get clusters
sleep 2
identify member1 "${database[@]}" | tee database.after
diff database.before database.after
diff web.before <(identify member2 "${web[@]}")
serves_web member2 >/dev/null
echo "Nothing is lost: the database has the same Pod, claim and volume, and member2 serves the shop."

title "Delete the application, detach member2, and see what is left"
run musterctl unregister member2 --yes --karmada-config "$KUBECONFIG" --cluster-kubeconfig sandbox/member2.kubeconfig
run kubectl delete namespace shop
run kubectl --kubeconfig sandbox/member1.kubeconfig delete namespace shop
is_as_before() { [[ $(inventory) == "$before" ]]; }
(await "the clusters to be as they were" is_as_before) || diff <(echo "$before") <(inventory)
echo "Nothing: all three clusters hold the same $(wc -l <<<"$before") objects as at the start."
