"""Role providers are local stand-ins, but the keys that they hand out are real ones, which MinIO checks."""

import datetime
import json
import urllib.parse

import pytest

from fake_http import FakeHttp, Reply
from minio_server import KEY_ID, SECRET
from remote_checkpoints import assert_counted_once, run_briefly, start, wait_for_commits


@pytest.fixture(autouse=True)
def no_key_in_variables(weir, remote):
    del weir.env["AWS_ACCESS_KEY_ID"], weir.env["AWS_SECRET_ACCESS_KEY"]


def expiring(key, seconds=3600):
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
    return key | {"Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ")}


def as_json(key):
    return Reply(200, json.dumps({name.removeprefix("Session"): value for name, value in key.items()}).encode())


def test_with_no_credentials_the_message_says_where_they_go(weir, remote):
    assert "AWS_ACCESS_KEY_ID" in run_briefly(weir, remote.location, status=2).stderr


def test_from_flinks_keys_and_never_stored(weir, remote, tmp_path):
    (tmp_path / "config.yaml").write_text(f"s3.access-key: {KEY_ID}\ns3.secret.key: {SECRET}\n")
    result = run_briefly(weir, remote.location, "--config", "config.yaml")
    assert SECRET not in result.stderr
    assert all(SECRET.encode() not in remote.read(name) for name in remote.names())


def test_from_variables_with_a_session_token(weir, remote, server):
    key = server.temporary_key()
    weir.env |= {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}
    run_briefly(weir, remote.location, status=3)
    run_briefly(weir, remote.location, env={"AWS_SESSION_TOKEN": key["SessionToken"]})


def test_from_profile_files(weir, remote, tmp_path):
    (tmp_path / "credentials").write_bytes(
        "\ufeff[work] ; mine\r\n# aws_access_key_id = old\r\n"
        f"aws_access_key_id = {KEY_ID}\r\n\r\n[default]\r\naws_access_key_id=x\r\naws_secret_access_key=y".encode()
    )
    (tmp_path / "config").write_text(f"[profile work]\naws_secret_access_key={SECRET}\n[profile sso]\nsso_session=s\n")
    weir.env |= {"AWS_SHARED_CREDENTIALS_FILE": "credentials", "AWS_CONFIG_FILE": "config"}
    assert "the AWS profile" in run_briefly(weir, remote.location, status=3).stderr
    assert "'wrok'" in run_briefly(weir, remote.location, env={"AWS_PROFILE": "wrok"}, status=2).stderr
    assert "export-credentials" in run_briefly(weir, remote.location, env={"AWS_PROFILE": "sso"}, status=2).stderr
    run_briefly(weir, remote.location, env={"AWS_PROFILE": "work"})


def test_from_a_web_identity(weir, remote, server, tmp_path):
    def answer(request):
        form = dict(urllib.parse.parse_qsl(request.body.decode()))
        assert (form["Action"], form["RoleArn"]) == ("AssumeRoleWithWebIdentity", "arn:aws:iam::1:role/weir")
        if form["WebIdentityToken"] != "a.signed+token":
            return Reply(
                400, b"<Error><Code>InvalidIdentityToken</Code><Message>" + request.body + b"</Message></Error>"
            )
        fields = "".join(f"<{name}>{value}</{name}>" for name, value in expiring(server.temporary_key()).items())
        return Reply(200, f"<Response><Credentials>{fields}</Credentials></Response>".encode())

    with FakeHttp(answer) as sts:
        weir.env |= {"AWS_ENDPOINT_URL_STS": sts.url, "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
        weir.env["AWS_ROLE_ARN"] = "arn:aws:iam::1:role/weir"
        (tmp_path / "token").write_text("outdated")
        refusal = run_briefly(weir, remote.location, status=3).stderr
        assert "InvalidIdentityToken" in refusal and "outdated" not in refusal
        (tmp_path / "token").write_text("a.signed+token\n")
        run_briefly(weir, remote.location)


def test_from_a_container_role_which_is_renewed_in_time(weir, remote, server, tmp_path):
    asked = []

    def answer(request):
        asked.append((request.path, request.headers["Authorization"]))
        return Reply(500) if len(asked) == 2 else as_json(expiring(server.temporary_key(), 3))

    (tmp_path / "token").write_text("first")
    with FakeHttp(answer) as agent:
        weir.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{agent.url}/v1/credentials"
        job = start(weir, remote.location, env={"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token"})
        wait_for_commits(weir, job, 1)
        (tmp_path / "token").write_text("rotated")
        job.wait_until(lambda: len(asked) >= 3 and asked[-1][1] == "rotated", "a renewal")
        wait_for_commits(weir, job, 1)
        assert "fail" not in job.stop().stderr
    assert asked[0] == ("/v1/credentials", "first")
    assert_counted_once(weir)


def test_from_an_instance_role_unless_that_is_disabled(weir, remote, server):
    asked = []

    def answer(request):
        asked.append(request.path)
        if (request.command, request.path) == ("PUT", "/latest/api/token"):
            return Reply(200 if request.headers["X-aws-ec2-metadata-token-ttl-seconds"] else 400, b"session")
        if request.headers["X-aws-ec2-metadata-token"] != "session":
            return Reply(401)
        if request.path == "/latest/meta-data/iam/security-credentials/":
            return Reply(200, b"worker\n")
        assert request.path == "/latest/meta-data/iam/security-credentials/worker"
        return as_json(expiring(server.temporary_key()) | {"Code": "Success"})

    with FakeHttp(answer) as service:
        weir.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = service.url
        run_briefly(weir, remote.location, status=2)
        assert not asked
        run_briefly(weir, remote.location, env={"AWS_EC2_METADATA_DISABLED": "false"})
    assert len(asked) == 3
