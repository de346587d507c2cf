import csv
import re

from playwright.sync_api import expect

from tests import stack
from tests.web.pages import HOSTILE, csv_file, drawn, figure, section

KEY = "a-key-that-is-long-enough-0123456789"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text("utf-8-sig")


def shown_id(page, kind):
    page.wait_for_url(re.compile(f"/{kind}_"))
    return page.url.rpartition("/")[2]


def test_from_the_key_and_an_upload_to_downloaded_labels(page, tmp_path):
    views, truth = stack.groups()
    with stack.serve(tmp_path / "data", KEY, api_key=KEY) as api:
        page.goto(api.url)
        page.locator("dialog input").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That key was refused.")).to_be_visible()
        page.locator("dialog input").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.get_by_text("No jobs yet.")).to_be_visible()

        page.get_by_label("Drop files here").set_input_files([csv_file(*view) for view in views.items()])
        press(page, "Upload")
        expect(figure(page, "Samples")).to_have_text("60")
        expect(section(page, "How the files were read")).to_contain_text("b.csv")
        press(page, "Cluster")
        expect(figure(page, "Clusters")).to_have_text("3")

        rows = csv.DictReader(downloaded(page, "Download labels").splitlines())
        labels = {row["id"]: row["label"] for row in rows}
        assert stack.same_partition([labels[f"s{i}"] for i in range(60)], truth)
        assert downloaded(page, "Download report") == api.get(f"/v1/jobs/{shown_id(page, 'job')}/report").text

        press(page, "Forget key")
        expect(page.get_by_role("dialog")).to_be_visible()


def test_the_example_takes_one_click(page, api):
    page.goto(api.url)
    press(page, "Run the example")
    expect(figure(page, "Samples")).to_have_text("1,797")
    assert float(figure(page, "NMI with reference").inner_text()) > 0.7
    assert len(drawn(page, "Map")) == 10


def test_dropped_files_can_be_read_again_after_an_error_or_a_second_thought(page, api):
    page.goto(api.url)
    text = csv_file("a", stack.groups()[0]["a"])["buffer"].decode()
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.csv')); return data }",
        text,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Describe-only columns").fill("nowhere")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("nowhere")

    page.get_by_label("Describe-only columns").fill("")
    press(page, "Upload")
    press(page, "Read differently")
    page.get_by_label("Describe-only columns").fill("a3, a4")
    press(page, "Upload")
    expect(page.get_by_text("Profiled but never fitted: a3, a4.")).to_be_visible()
    page.get_by_role("link", name="New").click()
    expect(page.locator(".drop")).to_be_visible()
    expect(page.locator(".files li")).to_have_count(0)


def test_a_methods_form_comes_from_its_schema(page, api):
    page.goto(f"{api.url}/#/datasets/{api.upload(stack.groups()[0])}")
    method = page.get_by_label("Method", exact=True)
    one_of_each_family = {listed["family"]: listed for listed in api.read("methods")["items"]}
    for listed in one_of_each_family.values():
        method.select_option(listed["id"])
        properties = listed["params_schema"].get("properties", {})
        settable = [name for name, schema in properties.items() if schema.get("type") != "null"]
        assert page.locator("form details label").all_text_contents() == settable

    method.select_option("mv-dbscan")
    expect(page.get_by_label("Number of clusters")).to_be_disabled()
    page.locator("form summary").click()
    page.get_by_label("combine", exact=True).select_option("union")
    page.get_by_label("radius", exact=True).fill("1.5")
    press(page, "Cluster")
    assert api.ended(shown_id(page, "job"))["params"] == {"combine": "union", "radius": 1.5}


def test_a_running_jobs_curve_is_drawn_and_it_can_be_cancelled(page, api):
    job_id = api.submit_endless()
    try:
        page.goto(f"{api.url}/#/jobs/{job_id}")
        curve = page.get_by_role("img", name="by iteration")
        expect(curve).not_to_have_attribute("aria-label", curve.get_attribute("aria-label"))
        press(page, "Cancel")
        expect(page.get_by_text("This job was cancelled")).to_be_visible()
        assert api.ended(job_id)["status"] == "cancelled"
    finally:
        api.delete(f"/v1/jobs/{job_id}")


def test_a_sweeps_leaderboard_leads_to_its_jobs(page, api):
    page.goto(f"{api.url}/#/datasets/{api.upload(stack.groups()[0])}")
    page.get_by_label("Compare several").check()
    page.get_by_label("concat-kmeans").check()
    page.get_by_label("Numbers of clusters").fill("2, 3")
    press(page, "Run the sweep")
    rows = section(page, "Leaderboard").locator("tbody tr")
    expect(rows).to_have_count(4)
    best = api.read(f"sweeps/{shown_id(page, 'sweep')}")["best_job_id"]
    rows.first.get_by_role("link").click()
    assert shown_id(page, "job") == best
    expect(figure(page, "Clusters")).to_have_text("3")


def test_earlier_work_is_listed_as_text_and_can_be_deleted(page, api):
    dataset_id = api.upload(stack.groups()[0], name=HOSTILE)
    page.goto(f"{api.url}/#/datasets")
    page.get_by_role("link", name=HOSTILE).first.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    page.on("dialog", lambda question: question.accept())
    press(page, "Delete")
    page.wait_for_url("**/#/datasets")
    page.goto(f"{api.url}/#/datasets/{dataset_id}")
    expect(page.get_by_role("alert")).to_contain_text("There is no dataset")


def test_the_console_allows_only_its_own_scripts(api):
    policy = api.get("/").headers["content-security-policy"]
    assert "script-src 'self';" in policy and "frame-ancestors 'none'" in policy
