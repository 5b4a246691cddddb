import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

import queryforest as qf
from queryforest.cli import main


@contextmanager
def running(folder, *words, stop=signal.SIGINT, **environment):
    """Gives the link. At the end, the signal must stop the server cleanly."""
    process = subprocess.Popen(
        [sys.executable, "-m", "queryforest", *words, "--port", "0"],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's background job ignores it.
    )
    with process:
        try:
            yield process.stdout.readline().split()[-1]
            process.send_signal(stop)
            told = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in told, "Stopped." in told) == (0, False, True), told


def refusal(capsys, *words):
    with pytest.raises(SystemExit, match="1"):
        main(list(map(str, words)))
    return capsys.readouterr().err


def test_the_demo_is_served_on_loopback_and_keeps_its_labels(tmp_path):
    for labelled in (40, 41):
        with running(tmp_path, "demo", "--serve") as link, httpx.Client(base_url=link, trust_env=False) as client:
            assert link.startswith("http://127.0.0.1:")
            project = client.get("api/v1/project", timeout=60).json()
            assert (project["rows"], project["labelled"]) == (4454, labelled)
            change = {"key": "k", "project": project["key"], "person": "ann", "answers": [{"row": 0, "label": "bad"}]}
            assert client.post("api/v1/labels", json=change, timeout=60).json()["repeated"] == (labelled == 41)
    assert qf.Project.open(tmp_path / "queryforest-demo").status()["labelled"] == 41


def test_a_token_in_the_environment_guards_loopback_too(tmp_path):
    with running(tmp_path, "serve", "job", stop=signal.SIGTERM, QUERYFOREST_TOKEN="0123456789abcdef") as link:
        assert httpx.get(link.split("?")[0], trust_env=False, timeout=60).status_code == 401
        assert httpx.get(link, follow_redirects=True, trust_env=False).status_code == 200


def test_a_proxys_address_gets_a_new_token_each_time(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("QUERYFOREST_TOKEN", raising=False)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    for _ in range(2):
        with pytest.raises(SystemExit, match="0"):
            main(["serve", str(tmp_path), "--port", "0", "--public-url", "https://labels.example/job"])
    links = {line.split()[-1] for line in capsys.readouterr().out.splitlines()}
    assert [link.split("=")[0] for link in links] == ["https://labels.example/job/?token"] * 2


def test_slips_get_a_message(tmp_path, capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal(capsys, "serve", tmp_path, "--port", taken.getsockname()[1])
    assert "https://" in refusal(capsys, "serve", tmp_path, "--port", 0, "--public-url", "labels.example")
    (table := tmp_path / "loans.csv").write_text("a\n1\n")
    for path in (tmp_path, table):
        assert "is no project" in refusal(capsys, "serve", path, "--port", 0)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "queryforest[web]" in refusal(capsys, "serve", tmp_path)


def test_the_command_line_starts_without_the_web_libraries():
    code = "import sys, queryforest.cli; print({'fastapi', 'uvicorn', 'pydantic', 'starlette'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
