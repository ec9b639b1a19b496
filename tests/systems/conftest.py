import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from tenacity import retry, stop_after_delay, wait_fixed


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("chroma")
    command = [Path(sys.executable).with_name("chroma"), "run", "--host", "127.0.0.1", "--port", str(port)]
    process = subprocess.Popen([*command, "--path", folder], stdout=subprocess.DEVNULL, cwd=folder)
    url = f"http://127.0.0.1:{port}"
    try:
        retry(stop=stop_after_delay(120), wait=wait_fixed(0.2))(httpx.get)(f"{url}/api/v2/heartbeat")
        yield url
    finally:
        process.kill()
        process.wait()
