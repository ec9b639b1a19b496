import pytest

from rag.config import parse_settings
from rag.errors import InputError
from rag.study import Study

FILE = "[retrieval]\ntop_k = 3\n[phases.3.retrieval]\ntop_k = 5\n"


def test_an_override_beats_the_phase_which_beats_the_file():
    assert parse_settings(FILE, "f", 2).retrieval.top_k == 3
    assert parse_settings(FILE, "f", 3).retrieval.top_k == 5
    assert parse_settings(FILE, "f", 3, ["retrieval.top_k=7"]).retrieval.top_k == 7


@pytest.mark.parametrize("text", ["retrieval.mode = bm25", "retrieval.mode= 'bm25'", ' retrieval.mode = "bm25" '])
def test_an_override_may_be_written_as_in_the_file(text):
    assert parse_settings("", "f", overrides=text).retrieval.mode == "bm25"


def test_one_text_serves_for_a_list_and_a_gate_takes_any_spelling_of_a_type():
    text = "[report]\npublished = 'a.json'\n[[gates]]\nmetric = 'pass'\nmin = 0.5\ntype = 'Unanswerable'"
    settings = parse_settings(text, "f", overrides=["sweep.metrics=f1"])
    assert (settings.report.published, settings.sweep.metrics) == (["a.json"], ["f1"])
    assert settings.gates[0].type == "not_in_corpus"


def test_text_that_looks_like_a_number_or_a_windows_path_stays_text():
    settings = parse_settings(
        "", "f", overrides=["prompt.after=12", r"corpus.path=C:\new\a=b", r'chunking.separator="\n"']
    )
    assert (settings.prompt.after, settings.corpus.path, settings.chunking.separator) == ("12", r"C:\new\a=b", "\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[retrieval]\ntopk = 3", "no setting retrieval.topk. The nearest is retrieval.top_k"),
        ("[phases.1.chunking]\nsise = 3", "rag.toml, phase 1: there is no setting chunking.sise"),
        ("[retrieval]\ntop_k = 0", "rag.toml, retrieval.top_k"),
        ("[chunking]\nsize = 20\noverlap = 20", "overlap must be smaller"),
        ("[phases.9.chunking]\nsize = 20", "numbered 0 to 3"),
        ("[retrieval", "not valid TOML"),
        ("a." * 2000 + "b = 1", "more deeply than the limit of 50"),
        ('"a b".' * 2000 + "b = 1", "more deeply than the limit of 50"),
        ("a = " + "[" * 2000 + "]" * 2000, "more deeply than the limit of 50"),
        ("[generator]\nmax_tokens = " + "9" * 400, "a number is too large"),
        ("[generator]\nmax_tokens = " + "9" * 5000, "a number is too large"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_setting_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings(text, "rag.toml")


@pytest.mark.parametrize("setting", ["base_url=http://me:sk-secret@localhost/v1", "api_key_env=sk-secret"])
def test_a_key_is_refused_as_a_setting_and_not_repeated(setting):
    with pytest.raises(InputError) as error:
        parse_settings("", "f", overrides=[f"generator.{setting}"])
    assert "sk-secret" not in str(error.value)


def test_a_settings_file_can_be_kept_outside_its_study(tmp_path):
    (tmp_path / "examples").mkdir()
    file = tmp_path / "examples" / "other.toml"
    file.write_text('[study]\nfolder = ".."\n', encoding="utf-8")
    study = Study.load(file)
    assert (study.root, study.settings_file) == (tmp_path.resolve(), file.resolve())
    with pytest.raises(InputError, match=r"other\.toml, study\.folder: .*nowhere is not a folder"):
        Study.load(file, ["study.folder=nowhere"])
