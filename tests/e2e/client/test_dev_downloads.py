"""How ./dev downloads the Kubernetes binaries without conda, tested with a local release server."""

import hashlib
import http.server
import io
import shutil
import tarfile
import threading

import pytest

from harness import Program
from harness.runner import ROOT

PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"]
UTILITIES = "bash chmod curl dirname gzip mkdir mktemp mv rm sed sha256sum tar uname"


class Releases(http.server.BaseHTTPRequestHandler):
    """Serves any version and architecture. A program's content is its name."""

    def do_GET(self):
        self.server.asked.append(self.path)
        *_, version, name = self.path.split("/")
        if name == "SHA256SUMS":
            archives = [f"etcd-{version}-linux-{arch}.tar.gz" for arch in ("amd64", "arm64")]
            body = "".join(f"{self.checksum(file)}  {file}\n" for file in archives).encode()
        elif name.endswith(".sha256"):
            body = self.checksum(name.removesuffix(".sha256")).encode()
        else:
            body = self.content(name)
            if self.server.corrupt and name.startswith(self.server.corrupt):
                body += b"!"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def checksum(self, name):
        return hashlib.sha256(self.content(name)).hexdigest()

    def content(self, name):
        if name.endswith(".tar.gz") and name not in self.server.archives:
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w:gz") as archive:
                entry = tarfile.TarInfo(name.removesuffix(".tar.gz") + "/etcd")
                entry.size = len(b"etcd")
                archive.addfile(entry, io.BytesIO(b"etcd"))
            self.server.archives[name] = packed.getvalue()
        return self.server.archives.get(name, name.encode())


@pytest.fixture
def releases():
    with http.server.HTTPServer(("127.0.0.1", 0), Releases) as server:
        server.asked, server.archives, server.corrupt = [], {}, ""
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def install(releases, tmp_path):
    bare = tmp_path / "path"
    bare.mkdir()
    for name in UTILITIES.split():
        (bare / name).symlink_to(shutil.which(name))
    url = f"http://127.0.0.1:{releases.server_port}"
    script = Program(ROOT / "tools/kubernetes.sh", tmp_path)
    script.env = {"PATH": str(bare), "KUBERNETES_RELEASES_URL": url, "ETCD_RELEASES_URL": url}
    return lambda **env: script("tools", env=env)


def installed(tmp_path):
    return {file.name: file.read_text() for file in tmp_path.glob("tools/**/*") if file.is_file()}


def test_programs_are_downloaded_once(install, releases, tmp_path):
    install().expect(0, "Downloading")
    assert installed(tmp_path) == {name: name for name in PROGRAMS}
    releases.asked.clear()
    install().ok()
    assert releases.asked == []


@pytest.mark.parametrize("corrupt", ["etcd", "kubectl"])
def test_a_wrong_checksum_installs_nothing(install, releases, tmp_path, corrupt):
    releases.corrupt = corrupt
    install().expect(1, "has the checksum", "nothing was installed")
    assert installed(tmp_path) == {}


def test_programs_that_the_user_has_are_used(install, tmp_path):
    (tmp_path / "assets").mkdir()
    for path in ("assets/etcd", "assets/kube-apiserver", "path/kubectl"):
        (tmp_path / path).touch(0o755)
    install(KUBEBUILDER_ASSETS=tmp_path / "assets").ok()
    assert sorted(installed(tmp_path)) == ["kube-controller-manager", "kube-scheduler"]
