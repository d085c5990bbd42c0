"""With one kubeconfig, jobgate and the real kubectl say the same about who they are, and both outlast a busy server."""

import base64
import contextlib
import http.server
import json
import os
import re
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import urllib.parse

import pytest
import yaml


def jwt(expires_in):
    claims = json.dumps({"exp": int(time.time()) + expires_in, "sub": "???>>>~"}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=()):
        text = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(text), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        front = self.server
        if self.path == "/idp/.well-known/openid-configuration":
            return self.reply(200, {"token_endpoint": f"{front.url}/idp/token/?tenant=a"})
        headers = [(name.lower(), value) for name, value in self.headers.items()]
        identity = [(urllib.parse.unquote(n), v) for n, v in headers if n.startswith(("authorization", "impersonate"))]
        front.hosts.add(self.headers["Host"])
        front.requests.append((self.path, tuple(sorted(identity))))
        if (
            front.busy
            and [path for path, _ in front.requests].count(self.path) == 1
            and re.search(front.busy, self.path)
        ):
            return self.reply(429, {"message": "too many requests"}, {"Retry-After": 1})
        answer = front.cluster.api.get(self.path)
        return self.reply(answer.status, answer.json if answer.text.startswith("{") else {})

    def do_POST(self):
        """An issuer that takes each refresh token once, and the client's secret only in the form."""
        front = self.server
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        front.renewals.append((self.path, self.headers["Authorization"], form))
        if "client_id" not in form:
            return self.reply(401, {"error": "invalid_client"})
        if form["refresh_token"] != front.refresh_token:
            return self.reply(400, {"error": "invalid_grant"})
        front.refresh_token += "+"
        return self.reply(200, {"access_token": "a", "id_token": front.id_token, "refresh_token": front.refresh_token})


class Front(http.server.ThreadingHTTPServer):
    """Notes who each request says that it is from, and answers it as the API server answers its admin."""

    def __init__(self, cluster, tls=True):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(cluster.certificates.cert, cluster.certificates.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.cluster = cluster
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.renewals, self.hosts = [], [], set()
        self.busy = None  # A pattern for the paths whose first request gets a 429.
        self.id_token, self.refresh_token = jwt(3600), "r&1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def kubeconfig(self, user, **cluster_fields):
        cluster = {"server": self.url, "certificate-authority": str(self.cluster.certificates.ca)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": cluster_fields or cluster}],
            "users": [] if user is None else [{"name": "u", "user": user}],
            "contexts": [{"name": "here", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "here",
        }

    def oidc(self, **changes):
        settings = {
            "idp-issuer-url": f"{self.url}/idp/",
            "idp-certificate-authority": str(self.cluster.certificates.ca),
            "client-id": "cli",
            "client-secret": "s/3:cret",
            "id-token": jwt(-60),
            "refresh-token": "r&1",
        }
        return {"auth-provider": {"name": "oidc", "config": settings | changes}}


@pytest.fixture
def front(cluster):
    with Front(cluster) as started:
        yield started


@pytest.fixture
def programs(cluster, binary):
    return [[cluster.assets / "kubectl", "get", "--raw=/api"], [binary, "status"]]


def run(command, home, **variables):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "KUBECONFIG": str(home / "config"), **variables}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


def identities(programs, front, text, home):
    """For each program, who it said that it was."""
    found = []
    for program in programs:
        (home / "config").write_text(text)
        front.requests.clear()
        result = run(program, home)
        assert result.returncode == 0, result.stderr
        found.append({identity for _, identity in front.requests})
    return found


FAILING_PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "false"}
USERS = {
    "an empty password": {"token": "t", "username": "", "password": ""},
    "fields that are null": {"token": "t", "auth-provider": None, "exec": None, "as-user-extra": None},
    "a missing tokenFile beside a token": {"token": "t", "tokenFile": "missing"},
    "an empty tokenFile beside a token": {"token": "t", "tokenFile": "empty"},
    "a tokenFile beside a token": {"token": "t", "tokenFile": "token"},
    "a password": {"username": "me", "password": "a:é"},
    "a password beside a plugin": {"username": "me", "password": "a", "exec": FAILING_PLUGIN},
    "a missing key of no certificate": {"token": "t", "client-key": "missing"},
    "impersonation": {
        "token": "t",
        "as": "ann",
        "as-uid": "7",
        "as-groups": ["a", "b"],
        "as-user-extra": {"example.com/scopes": ["x", "y"]},
    },
}


@pytest.mark.parametrize("name", USERS)
def test_a_user_is_presented_as_kubectl_presents_it(programs, front, tmp_path, name):
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "token").write_text("from-file\n")
    kubectl, jobgate = identities(programs, front, json.dumps(front.kubeconfig(USERS[name])), tmp_path)
    assert jobgate == kubectl != {()}


def test_only_the_first_document_counts(programs, front, tmp_path):
    text = yaml.safe_dump_all([front.kubeconfig({"token": "first"}), front.kubeconfig({"token": "second"})])
    assert identities(programs, front, text, tmp_path) == [{(("authorization", "Bearer first"),)}] * 2


def test_a_server_without_tls_needs_neither_a_scheme_nor_a_user(programs, cluster, tmp_path):
    with Front(cluster, tls=False) as plain:
        text = json.dumps(plain.kubeconfig(None, server=plain.url.removeprefix("http://")))
        assert identities(programs, plain, text, tmp_path) == [{()}] * 2


@pytest.mark.parametrize("tls", [True, False])
def test_a_server_may_have_a_login_and_a_scheme_in_capitals(programs, cluster, tmp_path, tls):
    with Front(cluster, tls=tls) as front:
        config = front.kubeconfig({"token": "t"})
        scheme, address = front.url.split("://")
        config["clusters"][0]["cluster"]["server"] = f"{scheme.upper()}://me:p%40ss@{address}"
        basic = "Basic " + base64.b64encode(b"me:p@ss").decode()
        assert identities(programs, front, json.dumps(config), tmp_path) == [{(("authorization", basic),)}] * 2


class SocksHandler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def take(self, count=None):
        return self.request.recv(self.take(1)[0] if count is None else count, socket.MSG_WAITALL)

    def handle(self):
        proxy = self.server
        hello = (self.take(1), self.take())
        method = 2 if proxy.login else 0
        self.wfile.write(bytes([5, method if method in hello[1] else 255]))
        if method not in hello[1]:
            return
        if proxy.login:
            is_right = (self.take(1), self.take(), self.take()) == (b"\1", *proxy.login)
            self.wfile.write(bytes([1, not is_right]))
            if not is_right:
                return
        request = self.take(4)
        proxy.asked.add((hello, request, self.take({1: 4, 3: None, 4: 16}[request[3]]), self.take(2)))
        self.wfile.write(bytes([5, proxy.code, 0, 3, 1]) + b"p\0\0")
        if proxy.code:
            return
        with socket.create_connection(proxy.target) as far, contextlib.suppress(ConnectionError):
            other = {self.request: far, far: self.request}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class SocksProxy(socketserver.ThreadingTCPServer):
    """Notes where it is asked to connect to, and always connects to the front."""

    daemon_threads = True

    def __init__(self, front, login=None, code=0):
        super().__init__(("127.0.0.1", 0), SocksHandler)
        self.target, self.login, self.code, self.asked = front.server_address, login, code, set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def kubeconfig(self, front, login="", host="127.0.0.1"):
        config = front.kubeconfig({"token": "t"})
        cluster = config["clusters"][0]["cluster"]
        cluster["server"] = front.url.replace("127.0.0.1", host)
        cluster["proxy-url"] = f"socks5://{login}127.0.0.1:{self.server_address[1]}"
        return json.dumps(config)


@pytest.mark.parametrize(
    ("tls", "host", "login"), [(True, "127.0.0.1", ""), (True, "localhost", "me:p%40ss@"), (False, "[::1]", "")]
)
def test_a_socks_proxy_is_asked_what_kubectl_asks_it(programs, cluster, tmp_path, tls, host, login):
    seen = []
    for program in programs:
        with Front(cluster, tls=tls) as front, SocksProxy(front, (b"me", b"p@ss") if login else None) as proxy:
            [who] = identities([program], front, proxy.kubeconfig(front, login, host), tmp_path)
            [(*asked, port)] = proxy.asked
            assert (int.from_bytes(port), front.hosts) == (front.server_port, {f"{host}:{front.server_port}"})
            seen.append((who, asked))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("login", "code", "reason"),
    [
        ("", 0, "it wants a user and a password"),
        ("me:hunter2@", 0, "it refused the user and password"),
        ("me:right@", 2, "not allowed by its rules"),
    ],
)
def test_a_socks_proxys_refusal_is_named(programs, front, tmp_path, login, code, reason):
    with SocksProxy(front, (b"me", b"right"), code) as proxy:
        (tmp_path / "config").write_text(proxy.kubeconfig(front, login))
        kubectl, jobgate = (run(program, tmp_path) for program in programs)
    assert (kubectl.returncode, jobgate.returncode, front.requests) == (1, 2, [])
    assert f"did not connect to {front.url}: {reason}" in jobgate.stderr
    assert "hunter2" not in jobgate.stderr


def test_an_id_token_that_is_still_good_is_used_and_a_token_comes_before_it(programs, front, tmp_path):
    good = jwt(600)
    for user, token in ((front.oidc(**{"id-token": good}), good), (front.oidc() | {"token": "t"}, "t")):
        sent = identities(programs, front, json.dumps(front.kubeconfig(user)), tmp_path)
        assert sent == [{(("authorization", f"Bearer {token}"),)}] * 2
    assert front.renewals == []


def test_an_expired_id_token_is_renewed_and_kept_as_kubectl_does_it(programs, front, tmp_path):
    config, outcomes = tmp_path / "config", []
    for program, other in (programs, reversed(programs)):
        front.refresh_token, front.renewals, front.requests = "r&1", [], []
        config.write_text(json.dumps(front.kubeconfig(front.oidc())))
        config.chmod(0o600)
        # The second finds what the first kept, and so does not ask the issuer.
        for result in (run(program, tmp_path), run(other, tmp_path)):
            assert result.returncode == 0, result.stderr
        assert {identity for _, identity in front.requests} == {(("authorization", f"Bearer {front.id_token}"),)}
        assert (config.stat().st_mode & 0o777, (tmp_path / "config.lock").exists()) == (0o600, False)
        outcomes.append((front.renewals, yaml.safe_load(config.read_text())["users"]))
    assert outcomes[0] == outcomes[1]
    assert outcomes[1][1][0]["user"]["auth-provider"]["config"]["refresh-token"] == "r&1+"


def test_a_refresh_token_is_not_used_up_while_the_kubeconfig_is_locked(binary, front, tmp_path):
    (tmp_path / "config").write_text(json.dumps(front.kubeconfig(front.oidc())))
    (tmp_path / "config.lock").touch()
    assert "config.lock: File exists" in run([binary, "status"], tmp_path).stderr
    assert (front.renewals, (tmp_path / "config.lock").exists()) == ([], True)


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (lambda front: front.oidc(**{"refresh-token": "hunter2"}), 'the issuer answered "invalid_grant"'),
        (lambda front: front.oidc(**{"refresh-token": ""}), "there is no refresh-token"),
        (lambda front: front.oidc(**{"id-token": "hunter2"}), "not a JWT"),
        (lambda front: front.oidc(**{"idp-certificate-authority": ""}), "its certificate is not trusted"),
        (lambda _: {"auth-provider": {"name": "gcp"}}, "exec plugin"),
        (lambda _: {"tokenFile": "missing"}, "missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_kubectl_refuses_is_refused_with_its_cause(programs, front, tmp_path, user, cause):
    (tmp_path / "config").write_text(json.dumps(front.kubeconfig(user(front))))
    kubectl, jobgate = (run(program, tmp_path) for program in programs)
    assert (kubectl.returncode, jobgate.returncode, front.requests) == (1, 2, [])
    assert cause in jobgate.stderr
    assert "hunter2" not in jobgate.stderr


def test_a_429_on_a_single_read_is_waited_out(cluster, binary, front, namespace, tmp_path):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}
    job = {"metadata": {"name": "train"}, "spec": {"suspend": True, "template": {"spec": pod}}}
    jobs = f"/apis/batch/v1/namespaces/{namespace}/jobs"
    cluster.api.post(jobs, job).check()
    (tmp_path / "config").write_text(json.dumps(front.kubeconfig({"token": "t"})))
    front.busy = f"^{jobs}/train$"
    for program in (
        [cluster.assets / "kubectl", "get", f"--raw={jobs}/train"],
        [binary, "why", "train", "-n", namespace],
    ):
        front.requests.clear()
        result = run(program, tmp_path)
        assert result.returncode != 2 and "train" in result.stdout, result.stderr
        assert [path for path, _ in front.requests].count(f"{jobs}/train") == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_in_a_pod_both_fall_back_on_its_account_and_namespace(cluster, binary, front, tmp_path):
    mounted, named, chosen = (cluster.create_namespace() for _ in range(3))
    root = tmp_path / "root"
    account = root / "var/run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text("of-pod")
    (account / "namespace").write_text(mounted)
    shutil.copy(cluster.certificates.ca, account / "ca.crt")
    # kubectl needs the dynamic loader, which ldd lists only for a program with libraries, such as sh.
    for program in (cluster.assets / "kubectl", binary, shutil.which("sh")):
        shutil.copy(program, root)
        for library in re.findall(
            r"\s(/\S+) \(0x", subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        ):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])

    only_namespace = {"current-context": "a", "contexts": [{"name": "a", "context": {"namespace": chosen}}]}
    own = front.kubeconfig({"token": "own"}, server=front.url, **{"insecure-skip-tls-verify": True})
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(front.server_port)}
    for config, variables, expected in [
        (None, {}, ("of-pod", mounted)),
        ({}, {"POD_NAMESPACE": named}, ("of-pod", named)),
        (only_namespace, {}, ("of-pod", chosen)),
        (own, {}, ("own", mounted)),
    ]:
        if config is not None:
            (root / "config").write_text(json.dumps(config))
        for command in (["/kubectl", "get", "jobs.batch"], [f"/{binary.name}", "status"]):
            front.requests.clear()
            result = run(
                [shutil.which("chroot"), root, *command], root, HOME="/", KUBECONFIG="/config", **pod, **variables
            )
            assert result.returncode == 0, result.stderr
            listed = re.compile(r"/apis/batch/v1/namespaces/([^/]+)/jobs")
            asked = {(who[0][1], found[1]) for path, who in front.requests if (found := listed.match(path))}
            assert asked == {(f"Bearer {expected[0]}", expected[1])}, command
