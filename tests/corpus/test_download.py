import json
import socket
from pathlib import Path

import pytest

from rag.corpus import Elider, fetch_corpus, is_elided, load_corpus, locate
from rag.errors import InputError


def pdf(sentence: str) -> bytes:
    stream = f"BT /F1 12 Tf 50 700 Td ({sentence}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF".encode()


def edit(manifest: Path, old: str, new: str) -> None:
    manifest.write_text(manifest.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


def first_text(manifest: Path) -> str:
    return fetch_corpus(manifest, manifest.parent / "out")[0].read_text(encoding="utf-8").strip()


def test_only_blocks_part_a_pages_text(site, manifest):
    site.pages["/a.htm"] = b'<div id="cmsContent"><h3>Nets</h3><p>On <b>3</b>0\nMay</p><ul><li>one<br>two</ul></div>'
    assert first_text(manifest) == "Nets\n\nOn 30 May\n\none two"


@pytest.mark.parametrize(("content", "saved"), [("The whole speech.", "The whole speech."), ("/0/1/2", "Speech a.")])
def test_the_pdf_is_used_if_it_has_readable_text(site, manifest, caplog, content, saved):
    edit(manifest, ",html,", ",pdf,")
    site.pages["/a.pdf"] = pdf(content)
    assert first_text(manifest) == saved
    assert ("only the page's opening" in caplog.text) == (content != saved)


@pytest.mark.parametrize("faults", [[500, 503], [429], ["drop", "cut", 502]])
def test_passing_faults_are_retried(site, manifest, faults):
    site.faults["/a.htm"] = list(faults)
    assert first_text(manifest) == "Speech a."
    assert site.requests.count("/a.htm") == len(faults) + 1


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (500, 4)])
def test_one_failure_spares_the_rest_and_the_next_download_resumes(site, manifest, tmp_path, status, requests):
    site.faults["/b.htm"] = [status] * requests
    with pytest.raises(InputError, match=rf"(?s)b\.txt: .* answered {status}.* 4 of 5"):
        fetch_corpus(manifest, tmp_path / "out")
    site.requests.clear()
    assert fetch_corpus(manifest, tmp_path / "out") == sorted((tmp_path / "out").iterdir())
    assert site.requests == ["/b.htm"]


@pytest.mark.parametrize(("kind", "cause"), [("html", "no speech in #cmsContent"), ("pdf", "PDF cannot be read")])
def test_a_page_that_is_not_the_speech_is_not_saved(site, manifest, tmp_path, kind, cause):
    edit(manifest, ",html,", f",{kind},")
    site.pages["/a.htm"] = site.pages["/a.pdf"] = b"<p>Down for maintenance</p>"
    with pytest.raises(InputError, match=cause):
        first_text(manifest)
    assert not (tmp_path / "out" / "a.txt").exists()


@pytest.mark.parametrize(("fault", "requests"), [("drop", 4), (429, 4), (403, 3), (503, 12)])
def test_a_failing_site_is_not_asked_for_every_speech(site, manifest, fault, requests):
    site.faults = {path: [fault] * 9 for path in site.pages}
    with pytest.raises(InputError, match="0 of 5"):
        first_text(manifest)
    assert len(site.requests) == requests


def test_a_long_retry_after_ends_the_download(site, manifest):
    site.faults["/a.htm"], site.headers["Retry-After"] = [429], "3600"
    with pytest.raises(InputError, match="429"):
        first_text(manifest)
    assert len(site.requests) == 1


def test_a_refused_connection_is_reported_once(manifest, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(InputError) as error:
            fetch_corpus(manifest, tmp_path / "out", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
    assert str(error.value).count("cannot be reached") == 1


def test_a_wrong_checksum_only_warns(manifest, caplog):
    edit(manifest, ",html,", ",html,0000")
    assert first_text(manifest) == "Speech a."
    assert "a.txt: the downloaded text differs" in caplog.text


def test_the_stored_site_gives_a_corpus_that_serves_the_study(site, shared_speeches, cbi, cbi_manifest, tmp_path):
    site.pages = {f"/review/{p.name}": p.read_bytes() for p in (shared_speeches / "bis_site" / "review").iterdir()}
    assert len(fetch_corpus(cbi_manifest, tmp_path, site.url)) == 30
    downloaded = load_corpus(tmp_path, cbi_manifest)
    assert sum(downloaded.documents[name] == document for name, document in cbi.documents.items()) >= 22

    for test_set in ("test_questions.json", "tuning_questions.json"):
        for question in json.loads((Path(__file__).parents[1] / test_set).read_text(encoding="utf-8")):
            names, passages = question["source_document"] or [], question["source_passage"] or []
            for name, passage in [(names, passages)] if isinstance(names, str) else zip(names, passages, strict=True):
                assert locate(passage, downloaded.documents[name].text), f"{test_set}, {question['id']}"

    saving, loading = Elider(cbi), Elider(downloaded)
    for name in cbi.documents.keys() - {"cbi_speech_2024_01_30.txt"}:
        words = cbi.documents[name].text.split(" ")
        for first in range(0, len(words), 150):
            chunk = " ".join(words[first : first + 150])
            restored = loading.restore(saving.elide(chunk))
            differs = downloaded.documents[name].text != cbi.documents[name].text
            assert restored == chunk or (differs and is_elided(restored)), name
