"""What release 1eba50f offered is still there, and what it stored opens whole."""

import json
from importlib import import_module
from pathlib import Path

import pytest

import rag
from rag import compat
from tests.release import surface

RELEASED = json.loads((Path(__file__).parent / "surface.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def study(old_study):
    return rag.Study.load(old_study / "rag.toml")


@pytest.fixture(scope="module")
def results(study):
    return surface.results(study)


def assert_takes_the_same_calls(name, value, released):
    if released is None:
        return
    today = surface.signature(value)
    assert today is not None, f"{name} is no function"
    by_position = [each.rstrip("=") for each in released if not each.startswith("*")]
    assert [each.rstrip("=") for each in today[: len(by_position)]] == by_position, name
    assert {each.strip("*=") for each in released} <= {each.strip("*=") for each in today}, name
    required = {each.lstrip("*") for each in today if not each.endswith("=")}
    assert required <= {each.lstrip("*") for each in released}, name


def assert_holds(opened, stored, place):
    """All that was stored is there. Fields may have been added."""
    if isinstance(stored, dict):
        assert stored.keys() <= opened.keys(), place
        for key, value in stored.items():
            assert_holds(opened[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for number, (found, value) in enumerate(zip(opened, stored, strict=True)):
            assert_holds(found, value, f"{place}.{number}")
    else:
        assert opened == stored, place


def test_every_command_takes_its_flags():
    today = surface.commands()
    for command, flags in RELEASED["commands"].items():
        assert set(flags) <= set(today[command]), command


def test_every_setting_is_known():
    assert not set(RELEASED["settings"]) - set(surface.settings())


@pytest.mark.parametrize("module", RELEASED["names"])
def test_every_name_imports_and_takes_the_same_calls(module):
    for name, parameters in RELEASED["names"][module].items():
        value = getattr(__import__(module, fromlist=[name]), name)
        assert_takes_the_same_calls(f"{module}.{name}", value, parameters)


@pytest.mark.parametrize("kind", RELEASED["members"])
def test_every_result_has_its_members(results, kind):
    for name, parameters in RELEASED["members"][kind].items():
        assert_takes_the_same_calls(f"{kind}.{name}", getattr(results[kind], name), parameters)


def test_every_alias_leads_somewhere():
    for home in {home for homes in compat.MOVED.values() for home in homes}:
        import_module(home)
    for old in compat.MOVED:
        import_module(old)
    for old in compat.RENAMED:
        module, _, name = old.rpartition(".")
        assert getattr(import_module(module), name) is not None


def test_a_name_that_never_was_is_an_import_error():
    with pytest.raises(ImportError):
        from rag.views.site import nonsense  # noqa: F401


def test_every_record_opens_whole(study, results):
    opened = [*study.runs(), *(result for result in results.values() if hasattr(result, "record"))]
    assert {each.path for each in opened} == set(study.root.glob("results/*.json"))
    for each in opened:
        stored = json.loads(each.path.read_text(encoding="utf-8"))
        assert_holds(each.record.model_dump(mode="json"), stored, each.path.name)


def test_a_person_s_label_is_kept_beside_a_new_one(study):
    run = study.latest(2)
    run.annotate(run.items[1].id, "generation", "It stops short.")
    first, second = (item.annotation for item in study.open(run.path).items[:2])
    assert (first.label, first.note, first.by) == (
        "FAIL — question design",
        "The question can be read two ways.",
        "human",
    )
    assert second.note == "It stops short."


def test_the_test_set_and_the_corpus_keep_their_hashes(study):
    made = study.latest(2).record.provenance
    assert (study.test_set.hash, study.corpus.hash) == (made.test_set_hash, made.corpus_hash)
