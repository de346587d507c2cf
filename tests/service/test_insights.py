import numpy as np
import pytest

from tests.stack import WAIT, body, groups, npy, problem


def with_ids(api, views, ids, **options):
    return api.upload(views, ids=[f"s{i}" for i in ids], **options)


def labels_of(api, job_id):
    found = api.read(f"jobs/{job_id}/labels")
    return dict(zip(found["ids"], found["labels"], strict=True))


def predicted(api, job_id, views):
    files = {name: npy(name, data) for name, data in views.items()}
    return body(api.post(f"/v1/jobs/{job_id}/predict", files=files))


@pytest.fixture(scope="module")
def job(api):
    views, truth = groups()
    return api.run(api.upload(views, reference=truth.tolist()), n_clusters=3)


def test_the_result_has_label_free_and_reference_scores(api, job):
    metrics = api.read(f"jobs/{job}/result")["metrics"]
    assert [
        metrics[name] for name in ("accuracy", "nmi", "ari", "purity", "view_agreement")
    ] == pytest.approx([1] * 5)
    assert metrics["silhouette"] > 0.8 > 0.3 > metrics["davies_bouldin"]
    assert set(api.read(f"jobs/{job}/result", scores=False)["metrics"]) == {
        "accuracy",
        "nmi",
        "ari",
        "purity",
    }


def test_what_was_made_outlives_the_dataset_and_the_result_always_answers(api):
    dataset = api.upload(groups()[0])
    asked, never_asked = api.run(dataset, n_clusters=3), api.run(dataset, n_clusters=3)
    before = [api.read(f"jobs/{asked}/{part}") for part in ("result", "clusters")]
    body(api.delete(f"/v1/datasets/{dataset}"))
    assert [api.read(f"jobs/{asked}/{part}") for part in ("result", "clusters")] == before
    result = api.read(f"jobs/{never_asked}/result")
    assert (result["sizes"], result["metrics"]) == ([20] * 3, {})
    assert "deleted" in result["warnings"][-1]
    problem(api.get(f"/v1/jobs/{never_asked}/clusters"), 410, "dataset_deleted")


def test_clusters_are_explained_in_the_files_own_words(api):
    kinds = [("plus", 900, "2020-01-05", "no"), ("free", 10, "2024-06-01", "yes")]
    rows = [
        f"c{i},{plan},{spend + i % 7},{day},{left}" for i, (plan, spend, day, left) in enumerate(kinds * 20)
    ]
    table = "\n".join(["id,plan,spend,joined,churned", *rows])
    job = api.run(api.upload({"crm": ("crm.csv", table)}, describe_columns=["churned"]), n_clusters=2)
    cluster = api.read(f"jobs/{job}/clusters")["clusters"][labels_of(api, job)["c1"]]
    traits = {trait["name"]: trait for trait in cluster["views"]["crm"]["features"]}
    assert (traits["plan"]["level"], traits["joined"]["median"], traits["spend"]["median"]) == (
        "free",
        "2024-06-01",
        13,
    )
    assert [(trait["name"], trait["share"]) for trait in cluster["described"]] == [("churned", 1)]
    assert set(traits) == {"plan", "spend", "joined"}
    assert all(int(name[1:]) % 2 for name in cluster["typical"])


def test_stability(api, job):
    found = api.read(f"jobs/{job}/stability", resamples=3)
    assert (found["resamples"], [cluster["verdict"] for cluster in found["clusters"]]) == (3, ["stable"] * 3)
    assert api.read(f"jobs/{job}/stability", resamples=2)["resamples"] == 2
    problem(api.get(f"/v1/jobs/{job}/stability?resamples=51"), 422, "invalid_request")


def test_comparison(api, job):
    found = api.read(f"jobs/{job}/comparison")
    assert [entry["kind"] for entry in found["alternatives"]] == [
        "all",
        *["alone"] * 2,
        *["without"] * 2,
        "concatenated",
    ]
    assert (found["judged_by"], found["gain_over_best_view"]) == ("nmi", pytest.approx(0))
    single = api.run(api.ended(job)["dataset_id"], n_clusters=3, views=["a"])
    problem(api.get(f"/v1/jobs/{single}/comparison"), 422, "cannot_compare")


def test_a_bulk_predict_is_explained_but_not_refitted(api, job):
    request = {"dataset_id": api.upload({"a": groups()[0]["a"]})}
    placed = body(api.post(f"/v1/jobs/{job}/predict", json=request, headers=WAIT), 201)["id"]
    assert api.read(f"jobs/{placed}/clusters")["support"]["0"] == {"a": pytest.approx(1)}
    assert api.read(f"jobs/{placed}/result")["metrics"]["silhouette"] > 0.8
    problem(api.get(f"/v1/jobs/{placed}/stability"), 422, "not_a_fit")


def test_predict_warns_of_drift_even_after_the_dataset_is_deleted(api):
    views, truth = groups(n=600)
    dataset = api.upload({name: data[:300] for name, data in views.items()})
    job = api.run(dataset, n_clusters=3)
    body(api.delete(f"/v1/datasets/{dataset}"))
    new = {name: data[300:] for name, data in views.items()}
    assert predicted(api, job, new)["warnings"] == []
    (warning,) = predicted(api, job, new | {"b": new["b"] + [0, 0, 1, 0, 0]})["warnings"]
    assert warning.startswith("Drift in view 'b': '2' is")
    fewer = {name: data[truth[300:] != 0] for name, data in new.items()}
    assert "cluster 0 had 33% of samples and has 0%" in predicted(api, job, fewer)["warnings"][-1]


def test_predict_warns_of_a_new_category(api):
    rows = [
        {"plan": plan, "spend": spend + i} for i in range(20) for plan, spend in (("free", 0), ("plus", 900))
    ]
    job = api.run(body(api.post("/v1/datasets", json={"views": {"crm": rows}}), 201)["id"], n_clusters=2)
    reply = api.post(f"/v1/jobs/{job}/predict", json={"views": {"crm": [{"plan": "gold", "spend": 910}]}})
    assert any("gold" in warning and "plan" in warning for warning in body(reply)["warnings"])


def test_align_to_keeps_the_numbers_from_month_to_month(api):
    views, truth = groups(n=200, k=4)

    def month(rows, k, **spec):
        dataset = with_ids(api, {name: data[rows] for name, data in views.items()}, rows)
        return api.run(dataset, n_clusters=k, **spec)

    first = month(np.flatnonzero(truth < 3), 3)
    assert [labels_of(api, first)[f"s{i}"] for i in range(3)] == [0, 1, 2]
    # Group 2 leaves, and one sample changes its group.
    for data in views.values():
        data[4] = data[1]
    second = month(np.flatnonzero(truth < 2)[::-1], 2, align_to=first)
    assert api.ended(second)["align_to"] == first
    assert api.read(f"jobs/{second}/outputs/moved") == {"id": ["s4"], "from_cluster": [0], "to_cluster": [1]}
    assert api.read(f"jobs/{second}/outputs/moves")["count"] == [49, 1, 50]
    # Group 3 arrives, and must not be mistaken for group 2.
    third = month(np.flatnonzero(truth != 2), 3, align_to=second)
    assert api.read(f"jobs/{third}/result")["sizes"] == [49, 51, 0, 50]
    assert [cluster["cluster"] for cluster in api.read(f"jobs/{third}/clusters")["clusters"]] == [0, 1, 3]
    assert predicted(api, third, {name: data[[0, 1, 3]] for name, data in views.items()})["labels"] == [
        0,
        1,
        3,
    ]


def test_align_to_needs_a_finished_job_with_shared_ids(api, job):
    dataset = with_ids(api, groups()[0], range(60))
    problem(api.post("/v1/jobs", json={"dataset_id": dataset, "align_to": "job_0"}), 404, "not_found")
    assert api.ended(api.submit(dataset, n_clusters=3, align_to=job))["error"]["code"] == "no_shared_ids"


def wide_table():
    """Columns a0..a3 follow one hidden quantity, and b0..b2 and `tier` another."""
    rng = np.random.default_rng(0)
    hidden = np.column_stack([np.arange(120) % 2, np.arange(120) // 2 % 2])
    cells = np.round(10 * hidden[:, [0, 1, 0, 1, 0, 1, 0]] + rng.standard_normal((120, 7)), 2)
    rows = [[f"c{i}", *cells[i], ("low", "high")[hidden[i, 1]], i % 4] for i in range(120)]
    return ["id,a0,b0,a1,b1,a2,b2,a3,tier,segment", *(",".join(map(str, row)) for row in rows)]


def test_views_are_constructed_from_a_wide_table_which_predict_still_takes(api):
    lines = wide_table()
    source = api.upload({"wide": ("wide.csv", "\n".join(lines))}, reference_column="segment")
    made = body(api.post(f"/v1/datasets/{source}/construct-views"), 201)
    assert {view["name"]: [column["name"] for column in view["columns"]] for view in made["views"]} == {
        "wide_1": ["a0", "a1", "a2", "a3"],
        "wide_2": ["b0", "b1", "b2", "tier"],
    }
    job = api.run(made["id"], n_clusters=4)
    assert api.read(f"jobs/{job}/comparison")["gain_over_best_view"] > 0.3
    labels = labels_of(api, job)
    for dataset in (source, made["id"]):
        placed = body(api.post(f"/v1/jobs/{job}/predict", json={"dataset_id": dataset}, headers=WAIT), 201)
        assert labels_of(api, placed["id"]) == labels
        body(api.delete(f"/v1/datasets/{dataset}"))
    new = body(api.post(f"/v1/jobs/{job}/predict", files={"file": ("tonight.csv", "\n".join(lines[:5]))}))
    assert (new["labels"], new["warnings"]) == ([labels[f"c{i}"] for i in range(4)], [])


def test_a_constructed_view_of_a_bare_matrix_can_be_cut_again(api):
    rng = np.random.default_rng(0)
    data = 10 * rng.integers(2, size=(200, 3))[:, np.arange(12) % 3] + rng.standard_normal((200, 12))
    dataset = api.upload({"x": data})
    for request in ({"n_views": 2}, {"view": "x_1"}):
        made = body(api.post(f"/v1/datasets/{dataset}/construct-views", json=request), 201)
        dataset = made["id"]
    assert [(view["name"], view["n_features"]) for view in made["views"]] == [
        ("x_1_1", 4),
        ("x_1_2", 4),
        ("x_2", 4),
    ]
    job = api.run(dataset, n_clusters=8)
    assert predicted(api, job, {"x": data})["labels"] == list(labels_of(api, job).values())


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({}, "unknown_view"),
        ({"view": "a", "n_views": 6}, "too_few_columns"),
        ({"n_views": 21}, "invalid_request"),
    ],
)
def test_what_cannot_be_constructed_is_refused(api, job, request_, code):
    path = f"/v1/datasets/{api.ended(job)['dataset_id']}/construct-views"
    problem(api.post(path, json=request_), 422, code)
