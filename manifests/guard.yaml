# Runs `musterctl guard` in a cluster. The two halves go to different API servers:
#
#   kubectl --kubeconfig karmada.kubeconfig apply -f guard.yaml -l musterctl.karmada.io/part=access
#   kubectl --kubeconfig host.kubeconfig apply -f guard.yaml -l musterctl.karmada.io/part=workload
#
# docs/guard.md has the steps in between.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: musterctl-guard
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
---
apiVersion: v1
kind: Secret
metadata:
  name: musterctl-guard-token
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
  annotations: {kubernetes.io/service-account.name: musterctl-guard}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-guard
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [get, list, watch]
  # Whose controllers lead, in whichever namespace they hold their election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karmada-controller-manager, karmada-scheduler]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The holds, and the condition that explains them.
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [get, list, watch, patch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings/status, clusterresourcebindings/status]
    verbs: [patch]
  # The admission webhook. With --webhook-bind-address=0, guard runs without these two rules.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [musterctl-guard]
    verbs: [get, list, watch, update, delete]
  # Recreating a Work that Karmada has marked for deletion.
  - apiGroups: [work.karmada.io]
    resources: [works]
    verbs: [get, list, watch, create, patch, delete]
  # The opt-in, and what a replacement should look like.
  - apiGroups: [policy.karmada.io]
    resources:
      [propagationpolicies, clusterpropagationpolicies, overridepolicies, clusteroverridepolicies]
    verbs: [get, list, watch]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
---
# The kinds that policies may select. Add yours: a copy whose template cannot be read stays held.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-guard-templates
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ingressclasses, networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list, watch]
---
# The guard's own election. RBAC cannot limit a creation by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: musterctl-guard
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [musterctl-guard]
    verbs: [get, list, watch, update, delete]
---
# Members' tokens, with which the guard looks for the volumes that an old copy owns.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: musterctl-guard
  namespace: karmada-cluster
  labels: {musterctl.karmada.io/part: access}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: musterctl-guard
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-guard}
subjects: [{kind: ServiceAccount, name: musterctl-guard, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: musterctl-guard-templates
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-guard-templates}
subjects: [{kind: ServiceAccount, name: musterctl-guard, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: musterctl-guard
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: musterctl-guard}
subjects: [{kind: ServiceAccount, name: musterctl-guard, namespace: karmada-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: musterctl-guard
  namespace: karmada-cluster
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: musterctl-guard}
subjects: [{kind: ServiceAccount, name: musterctl-guard, namespace: karmada-system}]
---
# What doctor's checks read besides, for the metrics. With --doctor-interval=0 this is not needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: musterctl-guard-doctor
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
  name: musterctl-guard-doctor
  labels: {musterctl.karmada.io/part: access}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: musterctl-guard-doctor}
subjects: [{kind: ServiceAccount, name: musterctl-guard, namespace: karmada-system}]
---
# It needs no permission in the cluster that hosts it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: musterctl-guard
  namespace: karmada-system
  labels: {musterctl.karmada.io/part: workload}
spec:
  replicas: 2
  selector:
    matchLabels: {app: musterctl-guard}
  template:
    metadata:
      labels: {app: musterctl-guard}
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
            matchLabels: {app: musterctl-guard}
      containers:
        - name: guard
          # No image is published: name your own, with musterctl on its PATH.
          image: registry.example/musterctl:0.1.0
          command:
            - musterctl
            - guard
            - --kubeconfig=/etc/musterctl/kubeconfig
            - --health-probe-bind-address=:10357
            - --metrics-bind-address=:8080
            - --webhook-bind-address=:9443
          ports:
            - {name: health, containerPort: 10357}
            - {name: metrics, containerPort: 8080}
            - {name: webhook, containerPort: 9443}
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
          secret: {secretName: musterctl-guard-kubeconfig, defaultMode: 0440}
