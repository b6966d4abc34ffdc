"""A real MinIO from conda-forge, and a client for it that shares no code with Weir's."""

import shutil
import subprocess
import urllib.parse
from xml.etree import ElementTree

from servers import Server, cached, free_port, install_packages

KEY_ID, SECRET = "weir-tests", "a/secret+that-no-message-shows"


def install(directory):
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    assert conda, "this suite installs MinIO from conda-forge, and needs micromamba, mamba or conda for that"
    command = [conda, "create", "-qy", "-p", directory, "--override-channels", "-c", "conda-forge", "minio-server"]
    subprocess.run(command, check=True)


def texts(xml, name):
    return [element.text for element in ElementTree.fromstring(xml).iterfind(f".//{{*}}{name}")]


class Minio(Server):
    def __init__(self, directory):
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "DOMAIN": "localhost", "UPDATE": "off"}
        super().__init__(directory, {f"MINIO_{name}": value for name, value in (settings | {"BROWSER": "off"}).items()})
        install_packages("curl")
        self.program = cached("minio", install) / "bin/minio"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        return [self.program, "server", "--address", f"127.0.0.1:{self.port}", "--certs-dir", "certs", "data"]

    def is_ready(self):
        return self._curl("GET", "").returncode == 0

    def _curl(self, method, path, body=b"", service="s3"):
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-X", method, f"{self.url}/{path}"]
        command += ["--aws-sigv4", f"aws:amz:us-east-1:{service}", "-u", f"{KEY_ID}:{SECRET}"]
        command += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"] if service == "s3" else []
        command += ["--data-binary", "@-"] if body else []
        return subprocess.run(command, input=body, capture_output=True)

    def request(self, *arguments, **keywords):
        done = self._curl(*arguments, **keywords)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def temporary_key(self):
        """One that MinIO accepts only with its session token."""
        answer = self.request("POST", "", b"Action=AssumeRole&Version=2011-06-15", service="sts")
        return {name: texts(answer, name)[0] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")}


class Prefix:
    impatient = ("-D", "s3.attempts.maximum=1")

    def __init__(self, server, bucket, prefix):
        self.server, self.bucket, self.prefix = server, bucket, prefix
        self.location = f"s3://{bucket}/{prefix}"

    def names(self):
        listing = self.server.request("GET", f"{self.bucket}?list-type=2&prefix={self.prefix}%2F")
        return [key.removeprefix(f"{self.prefix}/") for key in texts(listing, "Key")]

    def _request(self, method, name, body=b""):
        return self.server.request(method, urllib.parse.quote(f"{self.bucket}/{self.prefix}/{name}"), body)

    def read(self, name):
        return self._request("GET", name)

    def write(self, name, data):
        self._request("PUT", name, data)

    def delete(self, name):
        self._request("DELETE", name)
