import json

import numpy as np
import pandas as pd
import pytest

from tests.stack import WAIT, body, groups, npy, problem


def customers(rows):
    views, truth = groups(90)
    ids = [f"{i:03}" for i in range(90)]
    spend = pd.DataFrame(views["a"], columns=list("pqrst")).assign(
        id=ids, plan=np.array(["01", "02", "x"])[truth]
    )
    usage = pd.DataFrame(views["b"], columns=list("vwxyz")).assign(id=ids)
    return {"spend": spend.iloc[rows], "usage": usage.iloc[rows]}


def as_files(frames):
    return {name: (f"{name}.csv", frame.to_csv(index=False)) for name, frame in frames.items()}


@pytest.fixture(scope="module")
def model(api):
    """Fitted on the first 60 customers, whose dataset is then deleted. Customer i is in cluster i % 3."""
    dataset = api.upload(as_files(customers(slice(60))))
    job = api.run(dataset, n_clusters=3)
    body(api.delete(f"/v1/datasets/{dataset}"))
    return job


def predict(api, model, frames):
    reply = body(api.post(f"/v1/jobs/{model}/predict", files=as_files(frames)))
    assert reply["labels"] == [int(i) % 3 for i in reply["ids"]]
    return reply


def test_new_samples_are_placed_alike_together_and_alone(api, model):
    together = predict(api, model, customers(slice(60, 90)))
    assert together["ids"] == [f"{i:03}" for i in range(60, 90)] and together["warnings"] == []
    # Alone, this row's plan "01" looks like a number; it must still be read as the fit's category.
    alone = predict(api, model, customers([60]))
    assert (
        alone["confidence"] == pytest.approx(together["confidence"][:1], abs=1e-4) and alone["warnings"] == []
    )


def test_columns_match_by_name_and_a_view_may_be_absent(api, model):
    spend = customers(slice(60, 90))["spend"]
    assert len(predict(api, model, {"spend": spend[spend.columns[::-1]]})["labels"]) == 30


def test_one_record_as_json(api, model):
    records = {name: json.loads(frame.to_json(orient="records")) for name, frame in customers([62]).items()}
    reply = body(api.post(f"/v1/jobs/{model}/predict", json={"views": records}))
    assert (reply["ids"], reply["labels"]) == (["062"], [2])


def test_an_unseen_category_is_tolerated_and_reported(api, model):
    frames = customers(slice(60, 90))
    frames["spend"] = frames["spend"].assign(plan="platinum")
    assert any("platinum" in warning for warning in predict(api, model, frames)["warnings"])
    as_csv = api.post(f"/v1/jobs/{model}/predict?format=csv", files=as_files(frames))
    assert "platinum" in as_csv.headers["viewfuse-warnings"] and as_csv.text.startswith('"id","label"')


def test_a_missing_column_is_named(api, model):
    frames = {"usage": customers(slice(60, 90))["usage"].drop(columns="x")}
    refusal = body(api.post(f"/v1/jobs/{model}/predict", files=as_files(frames)), 422)
    assert (refusal["view"], refusal["column"]) == ("usage", "x")


def test_a_stored_dataset_is_placed_by_an_ordinary_job(api, model):
    dataset = body(api.post(f"/v1/datasets?like={model}", files=as_files(customers(slice(60, 90)))), 201)[
        "id"
    ]
    job = body(
        api.post(f"/v1/jobs/{model}/predict", json={"dataset_id": dataset, "name": "night"}, headers=WAIT),
        201,
    )
    assert (job["status"], job["model_job_id"], job["name"]) == ("succeeded", model, "night")
    assert api.read(f"jobs/{job['id']}/labels")["labels"] == [0, 1, 2] * 10
    assert api.read(f"jobs/{job['id']}/result")["sizes"] == [10, 10, 10]
    assert api.read(f"jobs/{job['id']}/weights") == api.read(f"jobs/{model}/weights")
    assert (
        model in problem(api.post(f"/v1/jobs/{job['id']}/predict", json={}), 422, "cannot_predict")["detail"]
    )


def test_a_new_node_is_placed_by_its_links_to_the_fitted_graph(api):
    truth = np.arange(60) % 3
    ids = [f"n{i}" for i in range(60)]
    links = npy("links", (truth[:, None] == truth).astype(float))
    job = api.run(api.upload({"links": links}, views={"links": {"kind": "graph", "ids": ids}}), n_clusters=3)
    edges = "source,target\n" + "".join(f"new,n{i}\n" for i in range(1, 60, 3))
    reply = body(api.post(f"/v1/jobs/{job}/predict", files={"links": ("links.csv", edges)}))
    assert dict(zip(reply["ids"], reply["labels"], strict=True))["new"] == 1

    row = {"links": npy("links", (truth == 1)[None].astype(float))}
    stored = body(api.post(f"/v1/datasets?like={job}", files=row), 201)["id"]
    problem(api.post("/v1/jobs", json={"dataset_id": stored}), 422, "not_a_graph")


def test_predict_answers_while_every_fit_slot_is_busy(api, model):
    slots = sum(worker["queue"] == "cpu" for worker in api.read("workers")["items"])
    jobs = [api.submit_endless() for _ in range(slots)]
    predict(api, model, customers([60]))
    assert [body(api.get(f"/v1/jobs/{job}"))["status"] for job in jobs] == ["running"] * slots
    for job in jobs:
        api.delete(f"/v1/jobs/{job}")
