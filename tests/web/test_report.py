import numpy as np
import pytest
from playwright.sync_api import expect

from tests import stack
from tests.web.pages import HOSTILE, drawn, figure, section

EVERY_POINT_IS_IN_SIGHT = """({chart}) => chart.getSortedVisibleDatasetMetas().every(
    layer => layer.data.every(point => chart.isPointInArea(point)))"""


@pytest.fixture
def opened(page, api, tmp_path):
    """Opens a job's report from a file, as someone it was mailed to would."""

    def open_report(job_id):
        file, requests = tmp_path / "report.html", []
        file.write_bytes(api.get(f"/v1/jobs/{job_id}/report").raise_for_status().content)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        expect(section(page, "Repeat this run")).to_be_visible()
        assert requests == [file.as_uri()]
        return page

    return open_report


def test_it_shows_what_the_job_found_and_repeats_it(api, opened):
    job_id = api.run(api.upload(stack.groups(n=90)[0]), seed=5)
    page = opened(job_id)
    assert [len(points) for points in drawn(page, "Map")] == [30, 30, 30]
    assert page.locator(".map").evaluate(EVERY_POINT_IS_IN_SIGHT)
    assert drawn(page, "Cluster sizes") == [[30, 30, 30]]
    scores = [point["y"] for point in drawn(page, "Number of clusters")[0]]
    assert scores == api.read(f"jobs/{job_id}/outputs/k_scores")["score"]
    expect(section(page, "Profiles").locator("article")).to_have_count(3)
    expect(section(page, "Clusters by view").locator(".heat")).to_have_text(["1.00"] * 6)

    request = section(page, "Repeat this run").locator("pre").inner_text().partition("\n")[2]
    again = api.post("/v1/jobs", content=request, headers={"Content-Type": "application/json"} | stack.WAIT)
    assert again.json()["seed"] == 5
    assert api.read(f"jobs/{again.json()['id']}/labels") == api.read(f"jobs/{job_id}/labels")


def test_users_text_stays_text(api, opened):
    views, truth = stack.groups()
    rows = [{HOSTILE: HOSTILE + str(label), "x": x} for label, x in zip(truth, views["a"][:, 0], strict=True)]
    sent = {"views": {HOSTILE: rows}, "ids": [f"{HOSTILE}{i}" for i in range(60)]}
    dataset_id = stack.body(api.post("/v1/datasets", json=sent), 201)["id"]
    page = opened(api.run(dataset_id, n_clusters=3, name=HOSTILE))
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    expect(section(page, "Profiles")).to_contain_text(f"{HOSTILE}: {HOSTILE}")
    assert page.locator("img").count() == 0


def test_a_method_with_noise_and_no_embedding_or_curve(api, opened):
    views = stack.groups()[0]
    for view in views.values():
        view[:2] = [[50], [-50]]
    job_id = api.run(api.upload(views), method="mv-dbscan")
    noise = api.read(f"jobs/{job_id}/result")["n_noise"]
    page = opened(job_id)
    assert len(drawn(page, "Map")[0]) == drawn(page, "Cluster sizes")[0][-1] == noise >= 2
    expect(section(page, "Convergence")).to_contain_text("there is no curve")


def test_a_job_that_finds_only_noise(api, opened):
    page = opened(api.run(api.upload(stack.groups()[0]), method="mv-dbscan", params={"radius": 1e-6}))
    expect(figure(page, "Clusters")).to_have_text("0")
    expect(section(page, "Profiles")).to_contain_text("No cluster was found.")


@pytest.mark.parametrize("method", ["auto", "concat-kmeans"])
def test_a_graph_alone(api, opened, method):
    truth = stack.groups()[1]
    links = (truth[:, None] == truth).astype(float)
    dataset_id = api.upload({"links": links}, views={"links": {"kind": "graph"}})
    page = opened(api.run(dataset_id, method=method, n_clusters=3))
    expect(section(page, "Map")).to_contain_text("100% of a point's nearest")
    expect(section(page, "Profiles")).to_contain_text("100% of link weight stays inside")


def test_a_bulk_predict_says_whose_model_it_used(api, fitted, opened):
    sent = {"dataset_id": api.upload({name: view[:30] for name, view in stack.groups()[0].items()})}
    page = opened(
        stack.body(api.post(f"/v1/jobs/{fitted}/predict", json=sent, headers=stack.WAIT), 201)["id"]
    )
    expect(page.locator(".notice").first).to_contain_text(f"with the model of {fitted}")
    assert [len(points) for points in drawn(page, "Map")] == [10, 10, 10]


def test_after_the_dataset_is_deleted_it_keeps_what_was_made_and_names_the_rest(api, opened):
    dataset_id = api.upload(stack.groups()[0])
    seen, unseen = (api.run(dataset_id, n_clusters=3) for _ in range(2))
    before = api.read(f"jobs/{seen}/report", format="json")
    api.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
    assert api.read(f"jobs/{seen}/report", format="json") == before
    page = opened(unseen)
    expect(section(page, "Map")).to_contain_text("has been deleted")
    assert drawn(page, "Cluster sizes") == [[20, 20, 20]]


def test_a_large_jobs_map_is_a_sample_that_has_all_of_100_clusters_apart(api):
    job_id = api.run(api.upload(stack.groups(n=8_000, k=100)[0]), n_clusters=100)
    report = api.read(f"jobs/{job_id}/report", format="json")
    assert len(report["map"]["x"]) < 5_500 and len(set(report["map"]["labels"])) == 100
    assert report["map"]["separation"] > 0.95 and len(report["profiles"]) == 100


def test_samples_without_a_used_view_are_not_on_the_map(api):
    views = stack.groups()[0]
    ids = {"a": {"ids": list(range(60))}, "b": {"ids": list(range(12, 60))}}
    dataset_id = api.upload(views | {"b": views["b"][12:]}, views=ids)
    drawn_map = api.read(f"jobs/{api.run(dataset_id, n_clusters=3, views=['b'])}/report", format="json")[
        "map"
    ]
    assert np.bincount(drawn_map["labels"]).tolist() == [16, 16, 16] and drawn_map["separation"] == 1


def test_the_command_saves_it(api, fitted, tmp_path):
    outcome = stack.run_command("report", fitted, "--url", api.url, cwd=tmp_path)
    assert outcome.stdout.strip() == f"report-{fitted}.html", outcome.stderr
    assert (tmp_path / outcome.stdout.strip()).read_bytes() == api.get(f"/v1/jobs/{fitted}/report").content
