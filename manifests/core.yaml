# Runs `musterctl reconcile --watch` in a cluster. The two halves go to different API servers:
#
#   kubectl --kubeconfig karmada.kubeconfig apply -f core.yaml -l musterctl.karmada.io/part=access
#   kubectl --kubeconfig host.kubeconfig apply -f core.yaml -l musterctl.karmada.io/part=workload
#
# docs/core.md has the steps in between, and says which permissions cannot be narrowed.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: musterctl-core
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
---
apiVersion: v1
kind: Secret
metadata:
  name: musterctl-core-token
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
  annotations: {kubernetes.io/service-account.name: musterctl-core}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-core
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters/status]
    verbs: [update]
  # The election, in whichever namespace Karmada's own controllers hold it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karmada-controller-manager, karmada-scheduler]
    verbs: [get, list, watch, update]
  # Execution namespaces. RBAC cannot match a prefix of a name.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [work.karmada.io]
    resources: [works, resourcebindings, clusterresourcebindings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [work.karmada.io]
    resources: [works/status, resourcebindings/status, clusterresourcebindings/status]
    verbs: [update, patch]
  # Their IDs, defaults and finalizers.
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [policy.karmada.io]
    resources: [overridepolicies, clusteroverridepolicies, clustertaintpolicies]
    verbs: [get, list, watch]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apps.karmada.io]
    resources: [workloadrebalancers]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [apps.karmada.io]
    resources: [workloadrebalancers/status]
    verbs: [update, patch]
  # Whether a kind that discovery does not list still has objects, and whether it has a status.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  # Who may use the cluster proxy, and so whom members let the control plane impersonate.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [get, list, watch]
  # Agents' certificates.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client]
    verbs: [approve]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The check, at the start, for what is unsupported.
  - apiGroups: [autoscaling.karmada.io]
    resources: [federatedhpas, cronfederatedhpas]
    verbs: [list]
  - apiGroups: [networking.karmada.io]
    resources: [multiclusterservices, multiclusteringresses]
    verbs: [list]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceexports, serviceimports]
    verbs: [list]
  - apiGroups: [policy.karmada.io]
    resources: [federatedresourcequotas]
    verbs: [list]
  - apiGroups: [remedy.karmada.io]
    resources: [remedies]
    verbs: [list]
---
# The kinds that policies may select. Add yours, and remove those that you do not propagate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-core-templates
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, services, persistentvolumeclaims]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [services/status, persistentvolumeclaims/status]
    verbs: [update, patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments/status, statefulsets/status, daemonsets/status]
    verbs: [update, patch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs/status, cronjobs/status]
    verbs: [update, patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses/status]
    verbs: [update, patch]
---
# The Leases, if there are none yet. RBAC cannot limit a creation by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: musterctl-core
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
# Members' tokens, and pull members' heartbeats.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: musterctl-core
  namespace: karmada-cluster
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: musterctl-core
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-core}
subjects: [{kind: ServiceAccount, name: musterctl-core, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: musterctl-core-templates
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-core-templates}
subjects: [{kind: ServiceAccount, name: musterctl-core, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: musterctl-core
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: musterctl-core}
subjects: [{kind: ServiceAccount, name: musterctl-core, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: musterctl-core
  namespace: karmada-cluster
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: musterctl-core}
subjects: [{kind: ServiceAccount, name: musterctl-core, namespace: karmada-system}]
---
# What doctor's checks read besides, for the metrics. With --doctor-interval=0 this is not needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-core-doctor
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: musterctl-core-doctor
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-core-doctor}
subjects: [{kind: ServiceAccount, name: musterctl-core, namespace: karmada-system}]
---
# It needs no permission in the cluster that hosts it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: musterctl-core
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: workload}
spec:
  replicas: 2
  selector:
    matchLabels: {app: musterctl-core}
  template:
    metadata:
      labels: {app: musterctl-core}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: musterctl-core}
      containers:
        - name: core
          # No image is published: name your own, with musterctl on its PATH.
          image: registry.example/musterctl:0.1.0
          command:
            - musterctl
            - reconcile
            - --watch
            - --kubeconfig=/etc/musterctl/kubeconfig
            - --health-probe-bind-address=:10357
            - --metrics-bind-address=:8080
          ports:
            - {name: health, containerPort: 10357}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kubeconfig, mountPath: /etc/musterctl, readOnly: true}
      volumes:
        - name: kubeconfig
          secret: {secretName: musterctl-core-kubeconfig, defaultMode: 0440}
