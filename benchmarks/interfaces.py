"""The same steps through HTTP, the Python client and the command."""

import json
from pathlib import Path
from typing import Any, Protocol

from tests.stack import Api, body, run_command
from viewfuse import Client

WAIT = {"Prefer": "wait=600"}


class Refused(Exception):
    """The method cannot take this data."""


class Interface(Protocol):
    name: str

    def upload(self, paths: list[Path], options: dict[str, Any]) -> str:
        """Gives the dataset's id."""

    def fit(self, dataset_id: str, spec: dict[str, Any]) -> tuple[str, bytes]:
        """Gives the job's id, and its labels as Parquet."""

    def download(self, job_id: str, result: str, format: str) -> bytes: ...

    def predict(self, job_id: str, paths: list[Path]) -> object: ...


class ByHttp:
    name = "HTTP"

    def __init__(self, api: Api) -> None:
        self._api = api

    def upload(self, paths: list[Path], options: dict[str, Any], **query: str) -> str:
        uploads = [{"id": self._stream(path)} for path in paths]
        dataset = self.create("datasets/from-uploads", {"uploads": uploads, "options": options}, **query)
        for upload in uploads:
            self._api.delete(f"/v1/uploads/{upload['id']}")
        return dataset["id"]

    def fit(self, dataset_id: str, spec: dict[str, Any]) -> tuple[str, bytes]:
        job = self.create("jobs", {"dataset_id": dataset_id} | spec)
        return job["id"], self.download(job["id"], "labels", "parquet")

    def download(self, job_id: str, result: str, format: str) -> bytes:
        return self.read(f"jobs/{job_id}/{result}", format)

    def predict(self, job_id: str, paths: list[Path]) -> object:
        if sum(path.stat().st_size for path in paths) < 1 << 20:
            files = [("file", (path.name, path.read_bytes())) for path in paths]
            return body(self._api.post(f"/v1/jobs/{job_id}/predict", files=files))
        job = self.create(f"jobs/{job_id}/predict", {"dataset_id": self.upload(paths, {}, like=job_id)})
        return self.download(job["id"], "labels", "parquet")

    def read(self, path: str, format: str | None = None) -> bytes:
        query = {"format": format} if format else {}
        return self._api.get(f"/v1/{path}", params=query, headers=WAIT).raise_for_status().content

    def create(self, path: str, request: dict[str, Any], wait: bool = True, **query: str) -> dict[str, Any]:
        """Raises if it is refused or has failed."""
        made = self._api.post(f"/v1/{path}", json=request, params=query, headers=WAIT if wait else {}).json()
        error = made if "code" in made else made["error"]
        if error:
            raise (Refused if error["code"] == "method_unsuitable" else RuntimeError)(error["detail"])
        return made

    def _stream(self, path: Path) -> str:
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(1 << 20), b"")
            return body(self._api.post("/v1/uploads", params={"filename": path.name}, content=blocks), 201)[
                "id"
            ]


class ByClient:
    name = "client"

    def __init__(self, url: str) -> None:
        self._client = Client(url)

    def upload(self, paths: list[Path], options: dict[str, Any]) -> str:
        return self._client.upload(paths, **options).id

    def fit(self, dataset_id: str, spec: dict[str, Any]) -> tuple[str, bytes]:
        job = self._client.cluster(self._client.dataset(dataset_id), **spec)
        return job.id, job.download("labels", "parquet")

    def download(self, job_id: str, result: str, format: str) -> bytes:
        return self._client.job(job_id).download(result, format)

    def predict(self, job_id: str, paths: list[Path]) -> object:
        return self._client.job(job_id).predict(paths)


class ByCommand:
    """Each step starts a process, and a fit takes two."""

    name = "command"

    def __init__(self, url: str, scratch: Path) -> None:
        self._url, self._scratch = url, scratch

    def upload(self, paths: list[Path], options: dict[str, Any]) -> str:
        return json.loads(
            self._run("datasets", "upload", *paths, "--options", json.dumps(options), "--json")
        )["id"]

    def fit(self, dataset_id: str, spec: dict[str, Any]) -> tuple[str, bytes]:
        given = [f"--{name.replace('_', '-')}={value}" for name, value in spec.items() if value is not None]
        job = json.loads(self._run("jobs", "submit", dataset_id, *given, "--wait", "--json"))
        return job["id"], self.download(job["id"], "labels", "parquet")

    def download(self, job_id: str, result: str, format: str) -> bytes:
        path = self._scratch / f"output.{format}"
        self._run(*(["report"] if result == "report" else ["jobs", result]), job_id, "-o", path)
        return path.read_bytes()

    def predict(self, job_id: str, paths: list[Path]) -> object:
        return self._run("predict", job_id, *paths, "-o", self._scratch / "output.parquet")

    def _run(self, *arguments: object) -> str:
        done = run_command(*arguments, url=self._url)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout
