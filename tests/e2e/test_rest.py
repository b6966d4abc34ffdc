"""The REST calls over TCP, and who may make them."""

import base64
import http.client
import json
from pathlib import Path

import pytest

from clicks import Clicks
from driver import wait_until

TOKEN = "0123456789abcdef-secret"


def call(job, method, path, body=None, **headers):
    """A path's J stands for the job's."""
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    connection = http.client.HTTPConnection(job.address, timeout=30)
    connection.request(method, path.replace("J", f"/v1/jobs/{job.id}", 1), body, headers)
    response = connection.getresponse()
    assert not any(name.lower().startswith("access-control") for name in response.headers)
    answer = json.loads(response.read())
    connection.close()
    return response.status, answer


def outcome(job, path):
    return wait_until(lambda: call(job, "GET", path)[1]["operation"])


@pytest.fixture
def job(weir):
    return Clicks(weir).start("--listen", "127.0.0.1:0")


def test_a_trigger_that_is_sent_twice_takes_one_savepoint(job, tmp_path):
    body = json.dumps({"target-directory": str(tmp_path / "saved"), "triggerId": "ab" * 16})
    for _ in range(2):
        assert call(job, "POST", "J/savepoints", body) == (202, {"request-id": "ab" * 16})
    location = outcome(job, f"J/savepoints/{'ab' * 16}")["location"]
    outcome(job, "J/checkpoints/" + call(job, "POST", "J/checkpoints")[1]["request-id"])
    assert list((tmp_path / "saved").iterdir()) == [Path(location)]


def test_a_stopped_job_stays_to_answer_the_poll(job):
    request = call(job, "POST", "J/stop", '{"targetDirectory": "saved"}')[1]["request-id"]
    wait_until(lambda: call(job, "GET", "J")[1]["state"] == "FINISHED")
    assert Path(outcome(job, f"J/savepoints/{request}")["location"]).is_dir()
    job.running.wait()


def test_wrong_requests_get_errors_and_leave_the_job_running(job):
    for expected, *request in [
        (404, "GET", "/v1/nothing"),
        (404, "GET", "/v1/%ff%22%0a"),
        (404, "PATCH", f"/v1/jobs/{'0' * 32}"),
        (404, "GET", f"J/savepoints/{'0' * 32}"),
        (405, "GET", "J/stop"),
        (400, "PATCH", "J?mode=stop"),
        (400, "POST", "J/savepoints", "{"),
        (400, "POST", "J/savepoints", "[" * 60000),
        (400, "POST", "J/savepoints", '{"target-directory": null}'),
        (400, "POST", "J/checkpoints", '{"triggerId": "short"}'),
        (400, "POST", "/v1/savepoint-disposal", "{}"),
        (409, "POST", "/v1/savepoint-disposal", json.dumps({"savepoint-path": str(job.home)})),
    ]:
        status, answer = call(job, *request)
        assert (status, list(answer)) == (expected, ["errors"]), request
    assert call(job, "POST", "J/savepoints", Content_Length="1000000")[0] == 413
    assert call(job, "GET", "/jobs/overview")[1]["jobs"][0]["state"] == "RUNNING"


def test_a_page_from_another_origin_can_neither_read_nor_trigger(job, tmp_path):
    port = job.address.split(":")[1]
    stop = ("POST", "J/stop", json.dumps({"targetDirectory": str(tmp_path / "saved")}))
    rebound = f"rebound.example:{port}"
    for headers in [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"},
        {"Host": rebound, "Origin": f"http://{rebound}", "Sec_Fetch_Site": "same-origin"},
        {"Host": f"127.0.0.1.{rebound}"},
    ]:
        for request in ("GET", "/v1/jobs/overview"), ("PATCH", "J"), ("OPTIONS", "J"), stop:
            assert call(job, *request, **headers)[0] == 403, (request, headers)
    assert call(job, *stop, Content_Type="text/plain")[0] == 415
    assert not (tmp_path / "saved").exists()

    own_page = {"Origin": f"http://localhost:{port}", "Host": f"localhost:{port}", "Sec_Fetch_Site": "same-origin"}
    assert call(job, "GET", "J", **own_page)[1]["state"] == "RUNNING"


def test_listening_beyond_loopback_needs_a_good_token(weir):
    command = [*Clicks(weir).command, "--listen", "0.0.0.0:0"]
    assert "needs a token" in weir.run(*command, status=2).stderr
    assert "16 to 512" in weir.run(*command, env={"WEIR_TOKEN": "short"}, status=2).stderr


def test_a_job_with_a_token_answers_only_those_who_send_it(weir, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    job = Clicks(weir).start("--listen", "localhost:0", "--token-file", "token")
    for wrong in "", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", "Basic !", TOKEN:
        assert call(job, "PATCH", "J", Authorization=wrong)[0] == 401
    for right in f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode():
        assert call(job, "GET", "J", Authorization=right, Host="jobs.example")[1]["state"] == "RUNNING"
        assert call(job, "GET", "J", Authorization=right, Origin="http://other.example")[0] == 403
    assert "WEIR_TOKEN" in weir.command("list", "-m", job.address, status=2).stderr
    weir.command("cancel", "-m", job.address, "clicks", env={"WEIR_TOKEN": TOKEN})
    assert TOKEN not in job.running.wait().stderr


def test_a_port_that_is_taken_is_reported(weir, job):
    assert "cannot listen" in weir.run(*Clicks(weir, "other").command, "--listen", job.address, status=1).stderr
