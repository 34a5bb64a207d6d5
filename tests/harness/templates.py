"""Generates resource templates of the common kinds from a seed."""

import json
import random
from collections.abc import Sequence
from typing import Any, TypeVar

from harness.api import Object

T = TypeVar("T")

KINDS = {
    "Deployment": ("apps/v1", "deployments"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "ReplicaSet": ("apps/v1", "replicasets"),
    "DaemonSet": ("apps/v1", "daemonsets"),
    "Job": ("batch/v1", "jobs"),
    "CronJob": ("batch/v1", "cronjobs"),
    "Pod": ("v1", "pods"),
    "Service": ("v1", "services"),
    "ConfigMap": ("v1", "configmaps"),
    "Secret": ("v1", "secrets"),
    "ServiceAccount": ("v1", "serviceaccounts"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "PersistentVolume": ("v1", "persistentvolumes"),
    "Ingress": ("networking.k8s.io/v1", "ingresses"),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets"),
    "HorizontalPodAutoscaler": ("autoscaling/v2", "horizontalpodautoscalers"),
    "ClusterRole": ("rbac.authorization.k8s.io/v1", "clusterroles"),
}
CLUSTER_SCOPED = ("PersistentVolume", "ClusterRole")
SCALED = ("Deployment", "StatefulSet")
# Workloads depend on objects of these kinds that are named shared0, shared1 and shared2.
SHARED = ("ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim")
POD_PATHS = dict.fromkeys(
    ("Deployment", "StatefulSet", "ReplicaSet", "DaemonSet", "Job"), "/spec/template/spec"
) | {"Pod": "/spec", "CronJob": "/spec/jobTemplate/spec/template/spec"}

IMAGES = ("app", "team/app:1.2", "example.invalid:443/team/app:v1", "app@sha256:" + "0" * 64)
RESOURCES: tuple[Object, ...] = (
    {},
    {"requests": {"cpu": "100m"}},
    {"requests": {"cpu": "0.5", "memory": "512Mi"}},
    {"requests": {"cpu": "1", "memory": "1G"}},
    {"limits": {"cpu": "250m", "memory": "2Gi"}},
    {"requests": {"memory": "1.5Gi"}, "limits": {"cpu": "200m", "memory": "4Gi"}},
)
CONFIG = {
    "config.json": json.dumps({"name": "a&b", "db": {"port": 5432, "hosts": ["x", "y"]}}, indent=1),
    "config.yaml": "# A comment.\nname: 'on'\ndb:\n  port: 5432\n  hosts: [x, z]\n  ratio: 0.50\n",
}


class Templates:
    def __init__(self, source: random.Random):
        self.random = source

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def perhaps(self, probability: float, **fields: Any) -> Object:
        return fields if self.chance(probability) else {}

    def pick(self, among: Sequence[T]) -> T:
        return self.random.choice(among)

    def some(self, among: Sequence[T], most: int) -> list[T]:
        return self.random.sample(among, self.random.randint(1, min(most, len(among))))

    def replicas(self) -> int:
        return self.pick((0, 1, 1, 2, 3, 3, 4, 5, 7, 7, 10, 13, 24, 41, 150))

    def _shared(self) -> str:
        return f"shared{self.random.randrange(3)}"

    def _pod(self, labels: Object, **fields: object) -> Object:
        def container(name: str) -> Object:
            return {"name": name, "image": self.pick(IMAGES), "resources": self.pick(RESOURCES)}

        main = container("main")
        main |= self.perhaps(0.05, resources={"limits": {"example.com/gpu": "1"}})
        main |= self.perhaps(0.6, command=["app", "serve"])
        main |= self.perhaps(0.6, args=["--port=80", "--verbose"])
        main |= self.perhaps(0.3, envFrom=[{"configMapRef": {"name": self._shared()}}])
        secret = {"secretKeyRef": {"name": self._shared(), "key": "word"}}
        main |= self.perhaps(0.3, env=[{"name": "WORD", "valueFrom": secret}])
        volumes = (
            {"name": "a", "configMap": {"name": self._shared()}},
            {"name": "b", "secret": {"secretName": self._shared()}},
            {"name": "c", "persistentVolumeClaim": {"claimName": self._shared()}},
            {"name": "d", "projected": {"sources": [{"secret": {"name": self._shared()}}]}},
        )
        spec: Object = {
            "containers": [main, *([container("side")] if self.chance(0.2) else [])],
            **fields,
        }
        init = container("init") | self.perhaps(0.4, restartPolicy="Always")
        spec |= self.perhaps(0.2, initContainers=[init])
        spec |= self.perhaps(0.4, volumes=self.some(volumes, 2))
        spec |= self.perhaps(0.3, serviceAccountName=self.pick(("default", self._shared())))
        spec |= self.perhaps(0.2, imagePullSecrets=[{"name": self._shared()}])
        spec |= self.perhaps(0.15, nodeSelector={"disk": "slow"})
        spec |= self.perhaps(0.15, tolerations=[{"key": "spot", "operator": "Exists"}])
        return {"metadata": {"labels": labels}, "spec": spec}

    def _body(self, kind: str, name: str) -> Object:
        labels = {"app": name}
        selector = {"selector": {"matchLabels": labels}}
        storage = {"accessModes": ["ReadWriteOnce"]}
        job = {"template": self._pod(labels, restartPolicy="Never"), "parallelism": self.replicas()}
        job |= self.perhaps(0.7, completions=self.pick((1, 5, 12)))
        job |= self.perhaps(0.5, ttlSecondsAfterFinished=60)
        pods = selector | {"template": self._pod(labels)}
        exposure: Object = self.pick(
            ({}, {"clusterIP": "None"}, {"type": "NodePort"}, {"type": "LoadBalancer"})
        )
        specs: dict[str, Object] = {
            "Deployment": pods | {"replicas": self.replicas()},
            "StatefulSet": pods | {"replicas": self.replicas(), "serviceName": name},
            "ReplicaSet": pods | {"replicas": self.replicas()},
            "DaemonSet": pods,
            "Job": job,
            "CronJob": {"schedule": "0 * * * *", "jobTemplate": {"spec": job}},
            "Pod": self._pod(labels)["spec"],
            "Service": {"selector": labels, "ports": [{"port": 80}], **exposure},
            "PersistentVolumeClaim": storage
            | {"storageClassName": "standard", "resources": {"requests": {"storage": "1Gi"}}},
            "PersistentVolume": storage
            | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/d"}},
            "Ingress": {
                "defaultBackend": {"service": {"name": name, "port": {"number": 80}}},
                "tls": [{"secretName": self._shared()}],
            },
            "PodDisruptionBudget": selector | {"minAvailable": "50%"},
            "HorizontalPodAutoscaler": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
                "maxReplicas": 5,
            },
        }
        others: dict[str, Object] = {
            "ConfigMap": {"data": CONFIG},
            "Secret": {"stringData": {"word": name}},
            "ServiceAccount": {"secrets": [{"name": f"{name}-token-abcde"}, {"name": "shared0"}]},
            "ClusterRole": {
                "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
            },
        }
        return others.get(kind) or {"spec": specs[kind]}

    def template(self, kind: str, name: str, ns: str) -> Object:
        notes = {"note": "<first> & last"}
        notes |= self.perhaps(0.1, **{"work.karmada.io/conflict-resolution": "overwrite"})
        notes |= self.perhaps(0.3, **{"deployment.kubernetes.io/revision": "3"})
        notes |= self.perhaps(0.3, **{"volume.kubernetes.io/selected-node": "node1"})
        meta = {"name": name, "labels": {"app": name, "team": "shop"}, "annotations": notes}
        meta |= {} if kind in CLUSTER_SCOPED else {"namespace": ns}
        head = {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": meta}
        return head | self._body(kind, name)
