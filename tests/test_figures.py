from concurrent.futures import ThreadPoolExecutor

from benchmarks import page
from benchmarks.markdown import at_least, at_most


def test_the_page_has_a_section_for_each_subject_and_no_other():
    text = page.PAGE.read_text("utf-8")
    assert list(page.sections(text)) == page.SUBJECTS
    assert text == page.composed(page.sections(text))
    assert text.count("\n*Measured in ") == len(page.SUBJECTS)


def test_runners_that_finish_together_keep_each_others_sections(tmp_path):
    path = tmp_path / "figures.md"
    fresh = {one: f"## {one.replace('_', ' ')}\n\nBy {one}." for one in page.SUBJECTS}
    with ThreadPoolExecutor(8) as runners:
        list(runners.map(lambda one: page.replace({one: fresh[one]}, path), fresh))
    assert page.sections(path.read_text("utf-8")) == fresh


def test_the_contents_count_the_targets_that_are_met():
    cells = at_least(2, 2), at_least(1.9, 2), at_most(5, 5), at_most(5.1, 5), at_most(4, 5)
    assert "[Audit](#audit) (3 of 5)" in page.composed({"audit": f"## Audit\n\n{cells}"})
