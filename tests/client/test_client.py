import socket
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import viewfuse
from tests.stack import groups, same_partition
from viewfuse import Client, packing

VIEWS, TRUTH = groups()
NAMES = [f"customer {i}" for i in range(60)]


@pytest.fixture(scope="module")
def client(api):
    with Client(api.url) as connected:
        yield connected


def frame(view, index=None):
    return pd.DataFrame(VIEWS[view], index, [f"{view}{j}" for j in range(5)])


def words():
    rng = np.random.default_rng(0)
    return sp.csr_array(
        rng.poisson(3 * (np.arange(90) // 30 == TRUTH[:, None]) * (rng.random((60, 90)) < 0.5))
    )


def test_importing_it_loads_no_numeric_library():
    script = (
        "import sys, viewfuse; print({'numpy', 'pandas', 'pyarrow', 'scipy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(NAMES),
        pd.RangeIndex(60),
        pd.Index(np.arange(60)[::-1] * 7),
        pd.date_range("2026-01-01", periods=60),
        pd.MultiIndex.from_product([["x", "y"], range(30)]),
    ],
    ids=["text", "default", "integers", "dates", "multi"],
)
def test_labels_come_back_on_the_callers_index(client, index):
    job = client.cluster({"spend": frame("a", index), "text": words()}, n_clusters=3)
    assert job.labels.index.equals(index)
    assert same_partition(job.labels, TRUTH)
    assert list(job.weights) == ["spend", "text"]


@pytest.mark.parametrize("index", [None, NAMES])
def test_frames_join_on_their_index_whatever_their_order_and_coverage(client, index):
    first, second = frame("a", index), frame("b", index)
    job = client.cluster({"a": first.iloc[:50], "b": second.iloc[10:].sample(frac=1, random_state=0)}, 3)
    assert same_partition(job.labels.loc[first.index], TRUTH)


def test_frames_with_an_id_column_join_on_it(client):
    first = frame("a").assign(customer_id=NAMES)
    second = frame("b").assign(customer_id=NAMES).sample(frac=1, random_state=0)
    job = client.cluster({"b": second.reset_index(drop=True), "a": first}, 3)
    assert job.labelled.ids.tolist() == second["customer_id"].tolist()
    assert same_partition(job.labels, TRUTH[second.index])
    with pytest.raises(viewfuse.InvalidInput, match="customer_id"):
        client.cluster({"a": first, "b": second}, 3)
    job = client.cluster({"b": second, "a": first}, 3, options={"id_column": "customer_id"})
    assert same_partition(job.labels.loc[first.index], TRUTH)


def test_polars_numpy_and_paths_give_arrays(client, tmp_path):
    frame("b").to_csv(tmp_path / "b.csv", index=False)
    job = client.cluster({"p": pl.DataFrame(VIEWS["a"]), "n": VIEWS["a"], "f": tmp_path / "b.csv"}, 3)
    assert isinstance(job.labels, np.ndarray) and same_partition(job.labels, TRUTH)


@pytest.mark.parametrize("multipart_bytes", [packing.MULTIPART_BYTES, 0], ids=["small", "streamed"])
def test_the_latest_model_of_a_name_predicts_on_the_callers_index(client, api, monkeypatch, multipart_bytes):
    monkeypatch.setattr(packing, "MULTIPART_BYTES", multipart_bytes)
    data, uploads = frame("a", NAMES), api.read("uploads")
    fitted = client.cluster({"a": data}, 3, name="segments")
    new = data.iloc[::-7]
    assert client.latest("segments").id == fitted.id
    pd.testing.assert_series_equal(
        client.latest("segments").predict({"a": new}).labels, fitted.labels.loc[new.index], check_dtype=False
    )
    assert next(client.jobs()).id == fitted.id and api.read("uploads") == uploads


def test_errors_are_typed(client):
    dataset = client.upload(VIEWS)
    with pytest.raises(viewfuse.InvalidInput, match="61 clusters") as caught:
        client.cluster(dataset, 61)
    assert (caught.value.code, caught.value.problem["parameter"]) == ("invalid_n_clusters", "n_clusters")
    dataset.delete()
    with pytest.raises(viewfuse.NotFound):
        client.dataset(dataset.id)


def test_progress_is_reported_until_the_job_ends(client, api):
    job, stages = client.job(api.submit_endless()), []

    def cancel_once_iterating(event):
        stages.append(event["status"])
        if event["convergence"]["values"]:
            job.cancel()

    with pytest.raises(viewfuse.JobFailed, match="cancelled"):
        job.follow(cancel_once_iterating)
    assert (stages[0], stages[-1]) == ("running", "cancelled")


def test_a_request_whose_reply_is_lost_is_sent_again_and_creates_one_job(client, api):
    dataset = client.upload(VIEWS)

    def forward_but_lose_the_first_reply():
        for deliver in (False, True):
            downstream, _ = relay.accept()
            with downstream, socket.create_connection(("127.0.0.1", api.base_url.port)) as upstream:
                for source, target, wanted in ((downstream, upstream, True), (upstream, downstream, deliver)):
                    message = b""
                    while not message.endswith(b"}"):
                        message += source.recv(65536)
                    target.sendall(message if wanted else b"")

    with socket.create_server(("127.0.0.1", 0)) as relay:
        threading.Thread(target=forward_but_lose_the_first_reply, daemon=True).start()
        with Client(f"http://127.0.0.1:{relay.getsockname()[1]}") as flaky:
            job = flaky.submit(dataset, n_clusters=3)
    assert [found.id for found in client.jobs(dataset_id=dataset.id)] == [job.id]
