"""A small Kubernetes client that shares no code with the program under test."""

from __future__ import annotations

import base64
import builtins
import http.client
import json
import ssl
import tempfile
import textwrap
import threading
import time
import urllib.parse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.runner import Program, Result
from harness.waiting import eventually

Object = dict[str, Any]

DISCOVERY_FORM = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
DISCOVERY = ",".join(map(DISCOVERY_FORM.format, ("v2", "v2beta1")))  # 1.29 serves only v2beta1.
METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadataList"


class ApiError(OSError):
    def __init__(self, status: int, message: str):
        super().__init__(f"{status}: {message}")
        self.status = status


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...]

    def path(self, ns: str | None = None, name: str = "", subresource: str = "") -> str:
        root = "/apis/" if "/" in self.api_version else "/api/"
        scope = f"namespaces/{ns}" if self.namespaced and ns else ""
        parts = (self.api_version, scope, self.plural, urllib.parse.quote(name), subresource)
        return root + "/".join(part for part in parts if part)


def condition(obj: Object | None, kind: str) -> Object:
    """Returns the object's condition of this type, or an empty dict."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((found for found in conditions if found["type"] == kind), {})


class Api:
    """An administrator's client for one cluster. `kind` may be a kind (Work) or plural (works)."""

    def __init__(self, name: str, kubeconfig: Path, scratch: Path):
        self.name, self.kubeconfig = name, kubeconfig
        self._kubectl = Program("kubectl", scratch)
        self._resources: builtins.list[Resource] = []
        self._local = threading.local()
        config = self.config()
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.server: str = cluster["server"]
        self.ca = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.tls = ssl.create_default_context(cadata=self.ca)
        with tempfile.NamedTemporaryFile(dir=scratch, buffering=0) as pair:
            for field in ("client-certificate-data", "client-key-data"):
                pair.write(base64.b64decode(user[field]))
            self.tls.load_cert_chain(pair.name)

    def __repr__(self) -> str:
        return self.name

    def kubectl(self, *args: object, stdin: str = "") -> Result:
        return self._kubectl(f"--kubeconfig={self.kubeconfig}", *args, stdin=stdin)

    def config(self) -> Object:
        """Returns the cluster's kubeconfig as a dict, which a test can edit and save as JSON."""
        return self.kubectl("config", "view", "--raw", "-o", "json").ok().json()

    def request(self, method: str, path: str, body: object = None, **headers: str) -> Any:
        """Returns the decoded response. Raises ApiError for any status but 2xx."""
        headers = {"content_type": "application/json", "accept": "application/json, */*"} | headers
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        encoded = None if body is None else json.dumps(body)
        status, text = self._send(method, path, encoded, named)
        # An API server answers 429 to a list until the watch cache of a new CRD's kind is ready.
        deadline = time.monotonic() + 15
        while status == 429 and method == "GET" and time.monotonic() < deadline:
            time.sleep(0.2)
            status, text = self._send(method, path, encoded, named)
        if status // 100 != 2:
            raise ApiError(status, f"{self.name}: {method} {path}: {text[:600]}")
        return json.loads(text) if text.startswith("{") else text

    def _send(
        self, method: str, path: str, body: str | None, headers: dict[str, str]
    ) -> tuple[int, str]:
        kept = self._local.__dict__.pop("connection", None)
        connection = kept or http.client.HTTPSConnection(
            urllib.parse.urlsplit(self.server).netloc, context=self.tls, timeout=60
        )
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if kept and not isinstance(error, TimeoutError):  # The server has been restarted.
                return self._send(method, path, body, headers)
            raise ConnectionError(f"{self.name}: {method} {path}: {error!r}") from None
        self._local.connection = connection
        return reply.status, text

    def resources(self) -> builtins.list[Resource]:
        """Returns every resource in the server's discovery, preferred versions first."""
        self._resources = [
            Resource(
                f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/"),
                item["responseKind"]["kind"],
                item["resource"],
                item["scope"] == "Namespaced",
                tuple(item["verbs"]),
            )
            for root in ("/api", "/apis")
            for group in self.request("GET", root, accept=DISCOVERY)["items"]
            for version in group["versions"]
            for item in version.get("resources", [])
            if item.get("responseKind")
        ]
        return self._resources

    def resource(self, kind: str, api_version: str = "") -> Resource:
        def find(among: builtins.list[Resource]) -> Resource | None:
            named = (r for r in among if kind in (r.kind, r.plural))
            return next((r for r in named if api_version in ("", r.api_version)), None)

        return find(self._resources) or eventually(
            lambda: find(self.resources()), f"{self.name} to serve {kind}", 15
        )

    def _unless_absent(self, method: str, path: str, body: object = None) -> Any:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def get(self, kind: str, name: str, ns: str = "default") -> Any:
        """Returns the object, or None if it does not exist."""
        return self._unless_absent("GET", self.resource(kind).path(ns, name))

    def list(self, kind: str, ns: str | None = None, labels: str = "") -> builtins.list[Object]:
        """Lists the objects in `ns`, or in all namespaces if `ns` is not given."""
        resource = self.resource(kind)
        query = urllib.parse.urlencode({"labelSelector": labels})
        items = self.request("GET", f"{resource.path(ns)}?{query}")["items"]
        return [{"apiVersion": resource.api_version, "kind": resource.kind} | i for i in items]

    def create(self, obj: Object) -> Object:
        resource = self.resource(obj["kind"], obj["apiVersion"])
        return self.request("POST", resource.path(obj["metadata"].get("namespace", "default")), obj)

    def apply(self, *manifests: str | Object) -> builtins.list[Object]:
        """Applies objects or multi-document YAML strings in order, with server-side apply."""
        applied = []
        for manifest in manifests:
            for obj in self._parse(manifest) if isinstance(manifest, str) else [manifest]:
                meta, resource = obj["metadata"], self.resource(obj["kind"], obj["apiVersion"])
                path = resource.path(meta.get("namespace", "default"), meta["name"])
                path += "?fieldManager=e2e&force=true"
                content_type = "application/apply-patch+yaml"
                applied.append(self.request("PATCH", path, obj, content_type=content_type))
        return applied

    def _parse(self, yaml: str) -> builtins.list[Object]:
        words = ["patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", "json"]
        text = self.kubectl(*words, stdin=textwrap.dedent(yaml)).ok().stdout
        objects = []
        while text := text.lstrip():
            obj, end = json.JSONDecoder().raw_decode(text)
            objects.append(obj)
            text = text[end:]
        return objects

    def patch(
        self, kind: str, name: str, changes: object, ns: str = "default", subresource: str = ""
    ) -> Object:
        """Sends a merge patch, or a JSON patch if `changes` is a list, as `kubectl patch` does."""
        form = "json" if isinstance(changes, list) else "merge"
        path = self.resource(kind).path(ns, name, subresource) + "?fieldManager=kubectl-patch"
        return self.request("PATCH", path, changes, content_type=f"application/{form}-patch+json")

    def delete(self, kind: str, name: str, ns: str = "default") -> None:
        """Deletes the object if it exists, without waiting for its finalizers."""
        options = {"propagationPolicy": "Background"}
        self._unless_absent("DELETE", self.resource(kind).path(ns, name), options)
