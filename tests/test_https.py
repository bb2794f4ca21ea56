import ssl
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.request import urlopen

import pytest
import requests

from warmfleet.incluster import tls
from warmfleet.live import https


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server whose private CA has no key usage, and a Python that is as strict as 3.13."""
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -config /dev/null"
    for command in (
        f"{new} -subj /CN=ca -keyout ca.key -out ca.crt -addext basicConstraints=CA:TRUE",
        f"{new} -subj /CN=gitlab -keyout key -out crt -addext subjectAltName=IP:127.0.0.1 -CA ca.crt -CAkey ca.key",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    def strict(create=ssl.create_default_context, **trusted):
        context = create(**trusted)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    monkeypatch.chdir(tmp_path)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain("crt", "key")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = serving.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_ca_that_only_python_3_13_refuses_is_accepted_once_it_is_given(server, tmp_path):
    ca = tmp_path / "ca.crt"
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        urlopen(server, context=ssl.create_default_context(cafile=ca))
    with urlopen(server, context=tls.trusting_only(str(ca))) as answer:
        assert answer.status == 200
    with https.session(ca.read_text()) as session:
        assert session.get(server).ok
    with https.session() as session:
        with pytest.raises(requests.exceptions.SSLError):
            session.get(server)
        assert session.get(server, verify=str(ca)).ok
