"""Commands that work on a running service, through the client."""

from itertools import islice
from typing import Annotated

import typer

from viewfuse_service.command import shared
from viewfuse_service.command.shared import AsJson, Url, connected

DATASET_COLUMNS = ("id", "status", "n_samples", "created_at", "name")
VIEW_COLUMNS = ("name", "kind", "n_features", "n_present", "sparse")
JOB_COLUMNS = ("id", "status", "method", "n_clusters", "created_at", "name")

Limit = Annotated[int, typer.Option(min=1, help="How many to show, newest first.")]

app = typer.Typer()
datasets = typer.Typer(help="Upload, list, show and delete datasets.", no_args_is_help=True)
jobs = typer.Typer(
    help="Submit, list, show, cancel and delete jobs, and fetch their labels.", no_args_is_help=True
)
app.add_typer(datasets, name="datasets")
app.add_typer(jobs, name="jobs")


@app.command()
def methods(url: Url = None, as_json: AsJson = False) -> None:
    """List the clustering methods."""
    with connected(url) as client:
        shared.show_rows(client.methods(), ("id", "family", "reference"), as_json)


@app.command()
def predict(
    job: Annotated[
        str, typer.Argument(help="A job's id, or a name: the newest fit that has it and succeeded.")
    ],
    files: shared.Files,
    output: shared.Output = None,
    options: shared.Options = "{}",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Label new samples with a job's model."""
    table_format = shared.output_format(output, as_json)
    shared.refuse_overwriting(output, files)
    with connected(url) as client:
        model = client.job(job) if job.startswith("job_") else client.latest(job)
        with model.predicting(files, **shared.json_object(options)) as placing:
            shared.warn(placing.info["warnings"])
            shared.write(placing.download("labels", table_format), output)


@datasets.command("upload")
def upload_dataset(
    files: shared.Files, options: shared.Options = "{}", url: Url = None, as_json: AsJson = False
) -> None:
    """Upload files as one dataset, and show how they were read."""
    with connected(url) as client:
        dataset_id = client.upload(files, **shared.json_object(options)).id
    show_dataset(dataset_id, url, as_json)


@datasets.command("list")
def list_datasets(limit: Limit = 50, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        shared.show_rows([found.info for found in islice(client.datasets(), limit)], DATASET_COLUMNS, as_json)


@datasets.command("show")
def show_dataset(dataset_id: str, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        info = client.dataset(dataset_id).info
    if as_json:
        shared.show(info)
    else:
        shared.warn(info["warnings"])
        shared.show_rows([info], DATASET_COLUMNS, as_json)
        shared.show_rows(info["views"], VIEW_COLUMNS, as_json)


@datasets.command("delete")
def delete_dataset(dataset_id: str, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        dataset = client.dataset(dataset_id)
        dataset.delete()
        shared.show_rows([dataset.info], DATASET_COLUMNS, as_json)


@jobs.command("submit")
def submit_job(
    dataset_id: str,
    n_clusters: shared.Clusters = None,
    method: shared.Method = "auto",
    params: shared.Params = "{}",
    seed: int = 0,
    name: shared.Name = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for it to end.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    spec = {"n_clusters": n_clusters, "method": method, "params": shared.json_object(params), "seed": seed}
    with connected(url) as client:
        job = client.submit(client.dataset(dataset_id), **spec, name=name)
        if wait:
            job.follow()
    show_job(job.id, url, as_json)


@jobs.command("list")
def list_jobs(
    name: str | None = None,
    status: str | None = None,
    dataset_id: str | None = None,
    limit: Limit = 50,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    with connected(url) as client:
        found = islice(client.jobs(name, status, dataset_id), limit)
        shared.show_rows([job.info for job in found], JOB_COLUMNS, as_json)


@jobs.command("show")
def show_job(job_id: str, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        job = client.job(job_id)
        if as_json:
            return shared.show(job.info)
        shared.show_rows([job.info], JOB_COLUMNS, as_json)
        if job.status == "succeeded":
            shared.show_summary(job, as_json)
        elif job.info["error"]:
            typer.echo(shared.plain(job.info["error"]["detail"]))
    return None


@jobs.command("labels")
def job_labels(job_id: str, output: shared.Output = None, url: Url = None, as_json: AsJson = False) -> None:
    table_format = shared.output_format(output, as_json)
    with connected(url) as client:
        shared.write(client.job(job_id).download("labels", table_format), output)


@jobs.command("cancel")
def cancel_job(job_id: str, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        client.job(job_id).cancel()
    show_job(job_id, url, as_json)


@jobs.command("delete")
def delete_job(job_id: str, url: Url = None, as_json: AsJson = False) -> None:
    with connected(url) as client:
        job = client.job(job_id)
        job.delete()
        shared.show_rows([job.info], JOB_COLUMNS, as_json)
