"""The report, opened from a file in headless Chromium."""

import pytest
from exporting import HOSTILE, program, write_lamp
from playwright.sync_api import expect, sync_playwright
from reporting import LIMITS, LOWEST_CONTRAST, POST

from checker.cli.main import main
from model.kubernetes.reported_pod import REPORTED

PHANTOM = "revision=v1.9.0&spec=cache&property=no-phantom-adoption"
DEADLOCK = "revision=before-fix&spec=queue-rlock&property=no-deadlock"
LOST = "revision=master&spec=post&property=arrives"
SOAKED = "revision=master&with=seal&spec=post&property=arrives"


@pytest.fixture(scope="module")
def tab():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path).new_page(offline=True)


@pytest.fixture(scope="module")
def sites(tab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "post.py").write_text(POST, encoding="utf-8")
    (folder / "limits.py").write_text(LIMITS, encoding="utf-8")
    post, lamp = f"--spec={folder / 'post.py'}", f"--spec={write_lamp(folder)}"
    builds = {
        "many": (0, "--spec=cache", "--spec=queue-rlock", lamp, post, "--pods=1"),
        "post": (0, post),
        "sealed": (0, post, "--with=seal"),
        "old": (0, post, "--revision=old", "--with=seal"),
        "limits": (3, f"--spec={folder / 'limits.py'}", "--prove"),
    }
    for name, (status, *words) in builds.items():
        assert main(["report", *words, "--out", str(folder / name)]) == status
    return {name: (folder / name / "index.html").as_uri() for name in builds}


@pytest.fixture
def visit(tab, sites):
    """Fails the test if a page asks for anything but itself, or if a script fails."""
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.set_viewport_size({"width": 1280, "height": 900})

    def visit(address="", site="many"):
        tab.goto("about:blank")
        tab.goto(f"{sites[site]}#{address}")
        return tab

    yield visit
    assert ({url.partition("#")[0] for url in requests} - set(sites.values()), errors) == (set(), [])


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def follow(page, link, heading):
    link.click()
    expect(page.locator("h1")).to_contain_text(heading)


def row(page, table, name):
    return page.locator(f"{table} tr", has=page.locator(f"th:text-is('{name}')")).locator("td")


def boxes(page):
    return {box.locator("b").inner_text(): texts(box, ".item") for box in page.locator(".box").all()}


def queues(page):
    contents = (texts(queue, ".message") for queue in page.locator("#queues dd").all())
    return dict(zip(texts(page, "#queues dt"), contents, strict=True))


def focused(page):
    return page.evaluate("document.activeElement.dataset.step ?? document.activeElement.textContent")


def test_it_opens_on_the_defects_of_master_with_the_new_first_and_then_the_worst(visit):
    page = visit(site="post")
    assert page.inner_text("h1") == "Defects of master"
    assert texts(page, ".card h3") == ["post: quiet is violated", "Defect 2", "Defect 1"]
    new, hidden, shown = texts(page, ".card")
    assert "new" in new
    assert "model only" in hidden and "check --spec post.py --with seal" in hidden
    assert "reproduced on real code" in shown and "arrives in post, 2 steps" in shown


def test_the_revision_is_switched_on_the_page_and_chosen_by_the_flag(visit):
    page = visit(site="post")
    follow(page, page.get_by_role("link", name="old", exact=True), "Defects of old")
    assert (texts(page, ".card h3")[1:], focused(page)) == (["Defect 2", "Defect 3", "Defect 1"], "old")
    follow(page, page.get_by_role("link", name="fixed", exact=True), "Defects of fixed")
    assert texts(page, ".card h3") == ["post: quiet is violated"]
    assert visit(site="old").inner_text("h1") == "Defects of old with seal"


def test_a_spec_without_findings_or_the_revision_reads_well(visit):
    page = visit()
    assert "lamp has no revision master" in " ".join(page.inner_text(".specs").split())
    follow(page, page.get_by_role("link", name="its defects on default"), "Defects of default")
    assert (texts(page, "h2")[0], texts(page, ".badge.critical")) == ("Violations", [])
    assert "lamp: dark is violated" in texts(page, ".card h3")


def test_verdicts_name_their_finding(visit):
    page = visit("spec=post")
    assert row(page, ".verdicts", "arrives").all_text_contents()[1:3] == ["violated in 2 stepsfinding 1", "holds"]
    assert row(page, ".verdicts", "quiet").all_text_contents()[1] == "violated in 1 stepnew"


def test_what_to_merge_is_a_searched_set_that_repairs_every_cause(visit):
    page = visit("spec=post")
    arrives, quiet = (texts(card, "dd") for card in page.locator(".advice").all())
    assert arrives == ["seal + dry", "finding 1, repaired by sealfinding 2, repaired by dry"]
    assert quiet == ["No set of changes that was searched repairs it.", "a new defect"]
    assert texts(page, ".matrix tbody th") == ["old", "masterchosen", "master+ seal+ dry", "fixed"]
    assert texts(page, ".matrix td:last-child") == ["ok", "ok", "?", "ok"]


def test_the_matrix_opens_traces_and_keeps_its_headers(visit):
    page = visit("spec=cache")
    assert texts(page, ".matrix .revision th") == ["v1.9.0", "masterchosen", "fixed"]
    assert "YUNIKORN-3355 repairs inputs-unmodified." in texts(page, ".effects li")
    page.set_viewport_size({"width": 360, "height": 300})
    region = page.get_by_role("region", name="Fix matrix")
    assert region.evaluate("region => (region.scrollTo(200, 150), [region.scrollLeft, region.scrollTop])") == [200, 150]
    corner = region.bounding_box()
    assert region.locator("thead th").last.bounding_box()["y"] == pytest.approx(corner["y"], abs=2)
    assert region.locator("tbody th").last.bounding_box()["x"] == pytest.approx(corner["x"], abs=2)
    cell = region.get_by_role("link", name="inputs-unmodified on v1.9.0 with bind-clears-assumed:")
    follow(page, cell, "inputs-unmodified")
    assert page.url.endswith("#revision=v1.9.0&with=bind-clears-assumed&spec=cache&property=inputs-unmodified")


def test_an_address_names_the_same_step_in_another_build(visit):
    for site in ("many", "post"):
        page = visit(f"{LOST}&step=1", site)
        assert (page.inner_text("h1"), page.inner_text("#position")) == ("arrives is violated", "Step 1 of 2")


def test_back_forward_and_reload(visit):
    page = visit(site="post")
    follow(page, page.get_by_role("link", name="Defect 1"), "Defect 1")
    follow(page, page.get_by_role("link", name="arrives in post"), "arrives is violated")
    page.keyboard.press("End")
    page.reload()
    assert page.inner_text("#position") == "Step 2 of 2"
    page.go_back()
    expect(page.locator("h1")).to_have_text("Defect 1")
    page.go_forward()
    expect(page.locator("#position")).to_have_text("Step 2 of 2")


@pytest.mark.parametrize(
    ("address", "lacking"),
    [
        ("trace-3", 'page at "trace-3"'),
        ("revision=v0", 'revision "v0"'),
        ("finding=%3Cimg%3E%", 'finding "<img>%"'),
        ("spec=shim", 'spec "shim"'),
        ("spec=post&property=late", 'property "late" in post'),
        (f"{LOST}&with=other", "search of post on master with other"),
        (f"{LOST}&step=3", "step 3"),
    ],
)
def test_an_address_that_names_nothing_says_so(visit, address, lacking):
    assert f"This report has no {lacking}" in visit(address, "post").inner_text("main")


def test_messages_are_named_drawn_between_lanes_and_shown_in_their_queues(visit):
    page = visit(f"{SOAKED}&step=1", "sealed")
    assert texts(page, ".heads span") == ["environment", "carrier", "system"]
    assert queues(page) == {"inbox": ["Letter(urgent=true)", "Letter(urgent=false)"], "receipts": []}
    page.keyboard.press("ArrowRight")
    assert queues(page) == {"inbox": ["Letter(urgent=false)"], "receipts": ["Receipt(urgent=true)"]}
    exchanged = ["takes Letter(urgent=true) from inbox", "sends Receipt(urgent=true) to receipts"]
    assert texts(page, "[aria-current=step] .exchange") == exchanged
    dots = [dot.bounding_box() for dot in page.locator(".rows circle").all()]
    arrows = [arrow.bounding_box() for arrow in page.locator(".arrow:not(.waiting)").all()]
    for arrow, sender, receiver in zip(arrows, dots[:2], dots[1:], strict=True):
        ends = [arrow["x"], arrow["y"], arrow["x"] + arrow["width"], arrow["y"] + arrow["height"]]
        assert ends == pytest.approx([sender["x"], sender["y"], receiver["x"], receiver["y"]], abs=15)
    assert page.locator(".arrow.waiting").count() == 1


def test_keys_step_both_ways_stop_at_the_ends_and_keep_the_focus(visit):
    page = visit(LOST)
    page.focus("#end")
    page.keyboard.press("Tab")
    keys = ["ArrowLeft", "ArrowRight", "ArrowDown", "ArrowRight", "ArrowUp", "Home", "End"]
    for key, step in zip(keys, "0122102", strict=True):
        page.keyboard.press(key)
        assert (page.inner_text("#position"), focused(page)) == (f"Step {step} of 2", step)
    page.focus("#back")
    for step in "100":
        page.keyboard.press("Enter")
        assert (page.inner_text("#position"), focused(page)) == (f"Step {step} of 2", "← Back")


def test_nodes_show_their_pods_what_changed_and_what_broke(visit):
    page = visit(PHANTOM)
    page.click("[data-step='2']")
    assert boxes(page) == {"node1": ["pod1: assumed"], "node2": [], "no node": []}
    page.keyboard.press("ArrowRight")
    assert boxes(page)["node1 (absent)"] == texts(page, ".item.changed") == ["pod1: orphaned"]
    assert "orphan: false → true" in texts(page, "#changes .changed")
    assert texts(page, "#broken, .culprit") == []
    page.keyboard.press("ArrowRight")
    assert "orphan: true → false" in texts(page, "#changes .changed")
    assert texts(page, ".item.culprit") == ["pod1: assigned, never bound"]
    assert "no-phantom-adoption is violated" in page.inner_text("#broken")


def test_a_deadlock_is_drawn_as_its_wait_cycle(visit):
    page = visit(DEADLOCK)
    assert texts(page, ".heads span") == ["rest", "writer"]
    waits = dict(zip(texts(page, ".waiter b"), texts(page, ".edge"), strict=True))
    assert waits == {
        "rest": "waits for writer to write-lock queue, as a waiting writer goes first",
        "writer": "waits for rest to unlock queue",
    }


def test_a_loop_is_marked(visit):
    page = visit("spec=lamp&property=rests")
    assert sum("↻" in text for text in texts(page, ".step")) == page.locator(".repeats").count() == 2
    assert "repeat for ever" in page.inner_text("#ending")


def test_proven_and_inconclusive_results(visit):
    assert texts(visit("spec=switch", "limits"), ".verdicts .proven") == ["proven", "proven"]
    page = visit(site="limits")
    assert "Not settled" in page.inner_text(".notice")
    follow(page, page.get_by_role("link", name="fits in counter"), "fits: inconclusive")
    assert "count" in page.inner_text("dl")
    page = visit("spec=counter", "limits")
    assert (texts(page, ".verdicts .inconclusive"), texts(page, ".holds")) == (["inconclusive"] * 2, [])
    assert "Not settled" in page.inner_text(".notice")


def test_a_lifecycle_has_a_mark_for_each_transition(visit):
    diagram = visit("page=lifecycles").get_by_role("img", name="ReportedPod")
    assert {"unseen", "terminated", "report_bound"} <= set(texts(diagram, "text"))
    assert diagram.locator("circle").count() == len(REPORTED._table)


@pytest.mark.parametrize(
    ("address", "selectors"),
    [
        ("revision=default", [".specs", ".card dd"]),
        ("spec=lamp", [".lead", ".meaning", ".changes"]),
        ("spec=lamp&property=dark&step=1", ["dd", "[aria-current=step]", "#picture h3", ".item", "#changes"]),
        ("revision=old&finding=3&of=post", [".lead", ".badges", "h2 + p"]),
    ],
)
def test_a_specs_words_stay_text(visit, address, selectors):
    page = visit(address)
    for selector in selectors:
        assert HOSTILE in "".join(texts(page, selector)), selector
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("address", "site"),
    [
        *(
            (address, "many")
            for address in ("revision=old", "finding=2&of=post", "spec=cache", "page=lifecycles", "lost")
        ),
        *((address, "many") for address in (f"{PHANTOM}&step=4", DEADLOCK, f"{LOST}&step=1")),
        ("spec=lamp&property=rests&step=1", "many"),
        *((address, "limits") for address in ("", "spec=switch", "spec=counter")),
    ],
)
@pytest.mark.slow_after(3)
def test_each_view_fits_a_phone_and_has_the_contrast_of_wcag_aa(visit, address, site):
    page = visit(address, site)
    page.set_viewport_size({"width": 360, "height": 740})
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        contrast, text = page.evaluate(LOWEST_CONTRAST)
        assert contrast >= 4.5, (scheme, text)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
