"""jobgate reaches the API server with whatever kubeconfig kubectl does. Each case runs both."""

import base64
import contextlib
import json
import os
import pty
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

PASSWORD = "hunter2/@:"
LOGIN = "me:hunter2%2F%40%3A"


def environment(**variables):
    return {"PATH": os.environ["PATH"], **variables}


@pytest.fixture
def both(cluster, binary, tmp_path):
    """Runs kubectl and then jobgate, with the admin's kubeconfig changed as told. Gives both results."""

    def run(cluster_fields=(), user=None, stdin=subprocess.DEVNULL, **variables):
        config = json.loads(cluster.kubeconfig().read_text())
        config["clusters"][0]["cluster"].update(cluster_fields)
        if user is not None:
            config["users"][0]["user"] = user
        (tmp_path / "config").write_text(json.dumps(config))
        env = environment(HOME=str(tmp_path), KUBECONFIG=str(tmp_path / "config"), **variables)
        commands = ([cluster.assets / "kubectl", "get", "--raw=/api/v1/namespaces/default"], [binary, "status"])
        return [subprocess.run(c, env=env, stdin=stdin, capture_output=True, text=True, timeout=120) for c in commands]

    return run


def assert_both_succeed(results):
    assert [result.returncode for result in results] == [0, 0], [result.stderr for result in results]


def token_of(cluster):
    return json.loads(cluster.kubeconfig().read_text())["users"][0]["user"]["token"]


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections to `target.port`, whatever they ask for. `greet` gives the socket to relay, or None."""

    daemon_threads = True

    def __init__(self, target, greet, upstream_tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.target, self.greet, self.upstream_tls = target, greet, upstream_tls
        self.sent = b""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.target.port)) as raw:
            client = self.greet(request)
            server = self.upstream_tls.wrap_socket(raw, server_hostname="localhost") if self.upstream_tls else raw
            while client:
                for ready in select.select([client, server], [], [])[0]:
                    ready.setblocking(False)
                    with contextlib.suppress(ssl.SSLWantReadError):
                        if not (data := ready.recv(65536)):
                            return
                        self.sent += data if ready is client else b""
                        (server if ready is client else client).sendall(data)
                    ready.setblocking(True)


@contextlib.contextmanager
def proxy_to(target):
    """A CONNECT proxy that wants the password. `tunnels` lists the addresses that it was asked for."""
    tunnels = []

    def greet(client):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (more := client.recv(4096)):
            head += more
        if b"Basic " + base64.b64encode(f"me:{PASSWORD}".encode()) not in head:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return None
        tunnels.append(head.split()[1].decode())
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return client

    with Relay(target, greet) as relay:
        relay.tunnels = tunnels
        relay.url = f"http://{LOGIN}@127.0.0.1:{relay.port}"
        yield relay


def issue(folder, name, subject, extension, issuer=None):
    """Writes NAME.crt and NAME.key. `issuer` is the path of another's certificate."""
    certificate = folder / f"{name}.crt"
    new = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    signer = ["-CA", issuer, "-CAkey", issuer.with_suffix(".key")] if issuer else []
    files = ["-out", certificate, "-keyout", certificate.with_suffix(".key")]
    command = [*new.split(), "-subj", subject, "-addext", extension, *signer, *files]
    subprocess.run(command, check=True, capture_output=True)
    return certificate


IS_CA = "basicConstraints=critical,CA:true"


@pytest.fixture
def gateway(cluster, tmp_path):
    """Ends TLS in front of the API server, as gateway.test, with a certificate from an intermediate CA."""
    root = issue(tmp_path, "root", "/CN=root", IS_CA)
    intermediate = issue(tmp_path, "intermediate", "/CN=intermediate", IS_CA, root)
    leaf = issue(tmp_path, "leaf", "/CN=leaf", "subjectAltName=DNS:gateway.test", intermediate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(leaf, leaf.with_suffix(".key"))
    names = []
    tls.sni_callback = lambda _socket, name, _context: names.append(name)
    upstream = ssl.create_default_context(cafile=cluster.certificates.ca)
    with Relay(cluster, lambda client: tls.wrap_socket(client, server_side=True), upstream) as relay:
        relay.names, relay.tls = names, tls
        relay.fields = {
            "server": f"https://127.0.0.1:{relay.port}",
            "tls-server-name": "gateway.test",
            "certificate-authority": str(intermediate),
        }
        yield relay


def test_an_intermediate_ca_is_trusted_for_its_own_names_only(both, gateway, cluster):
    assert_both_succeed(both(gateway.fields))
    for wrong, cause in [
        ({"tls-server-name": "other.test"}, "hostname mismatch"),
        ({"tls-server-name": ""}, "IP address mismatch"),
        ({"certificate-authority": str(cluster.certificates.ca)}, "unable to get local issuer"),
    ]:
        kubectl, jobgate = both(gateway.fields | wrong)
        assert (kubectl.returncode, jobgate.returncode) == (1, 2)
        assert cause in jobgate.stderr


def client_certificate(folder, issuer):
    leaf = issue(folder, "carol", "/O=system:masters/CN=carol", "extendedKeyUsage=clientAuth", issuer)
    leaf.write_text(leaf.read_text() + issuer.read_text())
    return {"client-certificate": str(leaf), "client-key": str(leaf.with_suffix(".key"))}


def test_a_client_certificate_is_sent_with_its_chain(both, cluster, gateway, tmp_path):
    gateway.tls.verify_mode = ssl.CERT_REQUIRED
    gateway.tls.load_verify_locations(tmp_path / "root.crt")
    user = {"token": token_of(cluster)}
    assert all(result.returncode for result in both(gateway.fields, user))
    assert_both_succeed(both(gateway.fields, user | client_certificate(tmp_path, tmp_path / "intermediate.crt")))


def test_a_proxy_gets_the_password_and_the_address_and_the_server_gets_its_name(both, gateway):
    with proxy_to(gateway) as proxy:
        assert_both_succeed(both(gateway.fields | {"proxy-url": proxy.url}))
    assert len(proxy.tunnels) >= 2
    assert set(proxy.tunnels) == {f"127.0.0.1:{gateway.port}"}
    assert set(gateway.names) == {"gateway.test"}
    assert b"User-Agent: jobgate" in gateway.sent
    assert b"proxy-authorization" not in gateway.sent.lower()


def test_a_wrong_proxy_password_is_named_and_not_printed(both, cluster):
    with proxy_to(cluster) as proxy:
        _, jobgate = both({"proxy-url": proxy.url.replace("hunter2", "hunter3")})
    assert jobgate.returncode == 2
    assert "407 Proxy Authentication Required" in jobgate.stderr
    assert "hunter" not in jobgate.stderr


def test_https_proxy_and_no_proxy(both, cluster):
    # This name is the machine itself, but is not taken for loopback, which is never proxied.
    fields = {"server": f"https://0.0.0.0:{cluster.port}", "tls-server-name": "localhost"}
    with proxy_to(cluster) as proxy:
        assert_both_succeed(both(fields, HTTPS_PROXY=proxy.url, no_proxy="example.com,0.0.0.0/8"))
        assert_both_succeed(both(HTTPS_PROXY=proxy.url))
        assert proxy.tunnels == []
        assert_both_succeed(both(fields, https_proxy=proxy.url.removeprefix("http://"), NO_PROXY="example.com"))
        assert len(proxy.tunnels) >= 2


def plugin(cluster, runs, **fields):
    api_version = "client.authentication.k8s.io/v1"
    answer = {"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": token_of(cluster)}}
    script = f"""printf '%s\\n' "$KUBERNETES_EXEC_INFO" >>{runs}; echo '{json.dumps(answer)}'"""
    return {"apiVersion": api_version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never", **fields}


def plugin_inputs(runs):
    return [json.loads(line) for line in runs.read_text().splitlines() if line]


def test_a_plugin_is_told_what_kubectl_tells_it(both, cluster, tmp_path):
    runs = tmp_path / "runs"
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a", "depth": [1]}}
    user = {"exec": plugin(cluster, runs, provideClusterInfo=True)}
    for fields in ({}, {"extensions": [extension], "tls-server-name": "localhost", "disable-compression": True}):
        runs.write_text("")
        assert_both_succeed(both(fields, user))
        from_kubectl, from_jobgate = plugin_inputs(runs)
        assert from_jobgate == from_kubectl


def test_a_plugin_does_not_run_for_a_user_with_other_credentials(both, cluster, tmp_path):
    runs = tmp_path / "runs"
    for other in ({"token": token_of(cluster)}, client_certificate(tmp_path, cluster.certificates.ca)):
        assert_both_succeed(both(user={"exec": plugin(cluster, runs), **other}))
    assert not runs.exists()


def test_a_plugin_gets_the_terminal_if_it_asks_and_there_is_one(both, cluster, tmp_path):
    runs = tmp_path / "runs"
    kubectl, jobgate = both(user={"exec": plugin(cluster, runs, interactiveMode="Always")})
    assert (kubectl.returncode, jobgate.returncode) == (1, 2)
    assert "not a terminal" in jobgate.stderr

    asks = plugin(cluster, runs, interactiveMode="IfAvailable")
    asks["args"][1] = "test -t 0 || exit; " + asks["args"][1]
    keyboard, terminal = pty.openpty()
    with open(keyboard), open(terminal) as stdin:
        assert_both_succeed(both(user={"exec": asks}, stdin=stdin))
    assert [run["spec"]["interactive"] for run in plugin_inputs(runs)] == [True, True]
