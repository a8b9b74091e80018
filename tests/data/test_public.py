import gzip
import hashlib
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gridsearch.core.errors import InputError
from gridsearch.data.public import archive, catalogue, download, fetch, geo, is_public, sets, studies
from tests.support import public_file

MATRIX = b"""!Series_title\t"Four samples"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"tissue: tumour"\t"tissue: normal"\t"tissue: tumour"\t"tissue: normal"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"a_at"\t1.5\t2\t3\t4
"b_at"\t5\t6\t7\t8.1
!series_matrix_table_end
"""
PAIRS = b"Accession Number,Description,Tumor 7,Normal 7,T-Test\n,,68,,\nD1,first,2,-3,0.5\nD2,second,4,5.1,0.1\n"
CORNERS = {  # the first gene, and the first and last value, as R reads them
    "gravier": ("g2E09", -0.001443417, -1.177881725),
    "sorlie": ("x.1", -0.34, 0.32),
    "chowdary": ("1007_s_at", 244.8, 0.3),
    "nakayama": ("1007_s_at", 85.9, 0.7),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty data folder and cache, with every address on a loopback port that refuses connections."""
    monkeypatch.setenv("GRIDSEARCH_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, closed.getsockname()[1])
        yield tmp_path / "data"


def point_at(monkeypatch, port):
    monkeypatch.setattr(sets, "GITHUB", f"http://127.0.0.1:{port}")
    monkeypatch.setattr(geo, "SERIES", f"http://127.0.0.1:{port}")


@pytest.fixture
def server(folder, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            body = served.pages.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + served.withheld))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.pages, served.asked, served.withheld = {}, [], 0
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        point_at(monkeypatch, served.server_port)
        yield served
        served.shutdown()


@pytest.fixture
def small_notterman(monkeypatch):
    file = sets.File("study/pairs.csv", hashlib.sha256(PAIRS).hexdigest())
    monkeypatch.setitem(sets.SETS, "notterman", sets.SETS["notterman"]._replace(files=(file,)))


def tidy(name):
    with gzip.open(public_file(f"data/tidy/{name}.csv.gz"), "rt") as file:
        header, *rows = (line.rstrip().split(",") for line in file)
    return header[2:], [row[0] for row in rows], [row[1] for row in rows], np.array([row[2:] for row in rows], float)


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: entry.name)
def test_each_set_is_as_listed_and_equals_an_independent_copy(entry, monkeypatch):
    if not entry.bundled:
        monkeypatch.setenv("GRIDSEARCH_DATA", str(public_file("data/published")))
    table = fetch(entry.name)
    assert table.X.shape == entry.shape == (len(table.samples), len(table.genes))
    assert table.X.dtype == np.float64 and table.X.flags.c_contiguous
    assert Counter(table.sheet[table.defaults["label"]]) == entry.classes
    assert table.defaults.get("positive") in (entry.classes if len(entry.classes) == 2 else [None])
    if entry.name in CORNERS:
        gene, *values = CORNERS[entry.name]
        assert table.genes[0] == gene and [table.X[0, 0], table.X[-1, -1]] == pytest.approx(values)
    if entry.name in ("golub_train", *CORNERS):
        return
    genes, samples, labels, X = tidy(entry.name)
    if entry.name == "khan":
        rows = np.corrcoef(table.X, np.log(X[:63]))[:63, 63:].argmax(axis=1)  # that copy has another order
        assert len(set(rows)) == 63
        samples, labels, X = samples[:63], [labels[row] for row in rows], np.log(X[rows])
        X[56, 1901] = -2.10701831  # the one value on which the two published copies disagree
    else:
        assert all(ours in (theirs, theirs.rpartition("_")[0]) for ours, theirs in zip(table.genes, genes, strict=True))
    assert (table.samples.tolist(), table.sheet["label"].tolist()) == (samples, labels)
    np.testing.assert_allclose(table.X, X, rtol=1e-12, atol=1e-8)
    for column in {"patient", "split"} & set(table.sheet):
        sheet = pd.read_csv(public_file(f"data/tidy/{entry.name}.samples.csv"), dtype=str)
        assert table.sheet[column].tolist() == sheet[column].tolist()
    if entry.name in ("golub", "notterman", "shipp"):
        about = pd.read_csv(public_file(f"data/tidy/{entry.name}.genes.csv"), keep_default_na=False)
        assert (
            table.annotations["description"].tolist() == about["description"].str.replace('"', "").str.strip().tolist()
        )


def test_bundled_sets_need_no_folder(tmp_path):
    alon, golub = fetch(" Alon"), fetch("golub_train")
    assert (alon.X[0, 0], alon.X[-1, -1]) == (8589.4163, 39.63125)
    assert alon.defaults == {"label": "label", "positive": "tumour", "group": "patient"}
    assert Counter(Counter(alon.sheet["patient"]).values()) == {2: 22, 1: 18}
    assert (golub.samples[0], golub.genes[0], golub.X[0, 0]) == ("ALL_19769_B-cell", "M12759_at", 1080)
    assert golub.annotations["description"][0] == "IMMUNOGLOBULIN J CHAIN"
    assert [entry.name for entry in catalogue() if entry.bundled] == ["alon", "golub_train"]
    assert not list(tmp_path.iterdir())


def test_golub_train_has_its_ids_on_the_right_rows_and_columns(monkeypatch):
    monkeypatch.setenv("GRIDSEARCH_DATA", str(public_file("data/published")))
    part, whole = fetch("golub_train"), fetch("golub")
    train = pd.DataFrame(whole.X[:38].clip(20), columns=whole.genes)[part.genes].to_numpy()
    r = np.corrcoef(part.X, train)[:38, 38:]
    assert r.max(axis=1).min() > 0.999 and len(set(r.argmax(axis=1))) == 38
    assert part.sheet["label"].tolist() == whole.sheet["label"][r.argmax(axis=1)].tolist()


def test_most_of_chowdarys_samples_are_closest_to_their_pair(monkeypatch):
    monkeypatch.setenv("GRIDSEARCH_DATA", str(public_file("data/published")))
    table = fetch("chowdary")
    pairs = table.sheet[table.defaults["group"]].to_numpy()
    closest = (np.corrcoef(np.sqrt(table.X)) - np.eye(104)).argmax(axis=1)
    assert (pairs[closest] == pairs).sum() == 84


def test_a_parsed_copy_keeps_its_findings(tmp_path):
    table = fetch("alon")
    table.warn("Take care.", "careful")
    archive.save(table, tmp_path / "copy.npz")
    assert archive.load(tmp_path / "copy.npz").findings == table.findings


@pytest.mark.parametrize("changed", ["data/column_names.py", "data/readers/_cells.py", "core/text.py"])
def test_a_change_to_any_code_that_parses_outdates_the_parsed_copies(changed, monkeypatch):
    before = archive._reading_code.__wrapped__()
    read_text = Path.read_text
    monkeypatch.setattr(
        Path, "read_text", lambda path, *a, **k: "" if path.match(changed) else read_text(path, *a, **k)
    )
    assert archive._reading_code.__wrapped__() != before


def test_an_unknown_name_gets_the_choices():
    with pytest.raises(InputError, match=r"Did you mean 'golub'.*GSE39582.*expression"):
        fetch("gollub")
    assert is_public("Khan") and is_public("gse1") and not is_public("colon") and not is_public("GSE1/../x")


def test_without_a_network_the_message_says_which_files_go_where(folder):
    with pytest.raises(InputError, match="cannot be reached") as caught:
        fetch("golub")
    for part in [str(folder), "GRIDSEARCH_DATA", *(file.url for file in sets.SETS["golub"].files)]:
        assert part in str(caught.value)
    with pytest.raises(InputError, match=r"/GSE39nnn/GSE39582/matrix/GSE39582_series_matrix\.txt\.gz"):
        fetch("GSE39582")
    assert not list(folder.iterdir())


def test_a_set_is_downloaded_once_and_parsed_once(server, small_notterman, monkeypatch, tmp_path):
    monkeypatch.delenv("GRIDSEARCH_DATA")
    server.pages["/study/pairs.csv"] = PAIRS
    first = fetch("notterman")
    monkeypatch.setattr(studies, "read", lambda *_: pytest.fail("parsed again"))
    again = fetch("notterman")
    assert server.asked == ["/study/pairs.csv"] and (tmp_path / "cache/pairs.csv").read_bytes() == PAIRS
    for table in (first, again):
        assert table.X.tolist() == [[2, 4], [-3, 5.1]]
        assert (table.samples.tolist(), table.genes.tolist()) == (["T7", "N7"], ["D1", "D2"])
        assert table.sheet.to_dict("list") == {"label": ["tumour", "normal"], "patient": ["7", "7"]}
        assert table.annotations["description"].tolist() == ["first", "second"]


@pytest.mark.parametrize(
    ("body", "withheld", "message"),
    [(PAIRS + b"\n", 0, "checksum differs"), (None, 0, "answered 404"), (PAIRS[:9], 50, "connection broke")],
)
def test_a_bad_download_leaves_nothing(server, small_notterman, folder, body, withheld, message):
    server.pages["/study/pairs.csv"], server.withheld = body, withheld
    with pytest.raises(InputError, match=message):
        fetch("notterman")
    assert not list(folder.iterdir())


def test_a_changed_file_is_refused_and_never_overwritten(server, small_notterman, folder):
    server.pages["/study/pairs.csv"] = PAIRS
    fetch("notterman")
    (folder / "pairs.csv").write_bytes(b"my own file")
    with pytest.raises(InputError, match=r"pairs\.csv is not the published file"):
        fetch("notterman")
    assert (folder / "pairs.csv").read_bytes() == b"my own file"


def test_a_damaged_or_unwritable_cache_does_no_harm(server, small_notterman, tmp_path):
    server.pages["/study/pairs.csv"] = PAIRS
    expected = fetch("notterman").X
    (parsed,) = (download.cache_folder() / "parsed").iterdir()
    for damage in (b"", parsed.read_bytes()[:200], b"text"):
        parsed.write_bytes(damage)
        np.testing.assert_array_equal(fetch("notterman").X, expected)
    parsed.unlink()
    parsed.parent.rmdir()
    parsed.parent.write_text("a file where the folder should be")
    np.testing.assert_array_equal(fetch("notterman").X, expected)


def test_a_data_folder_that_cannot_be_made_is_explained(folder):
    folder.write_text("a file")
    for name in ("khan", "GSE1"):
        with pytest.raises(InputError, match="cannot be written"):
            fetch(name)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("gse39582", "/GSE39nnn/GSE39582/matrix/GSE39582_series_matrix.txt.gz"),
        ("GSE781", "/GSEnnn/GSE781/matrix/GSE781_series_matrix.txt.gz"),
        ("E-GEOD-40966", "/GSE40nnn/GSE40966/matrix/GSE40966_series_matrix.txt.gz"),
        ("GSE14520-GPL571", "/GSE14nnn/GSE14520/matrix/GSE14520-GPL571_series_matrix.txt.gz"),
    ],
)
def test_a_geo_series_by_accession(server, name, path):
    server.pages[path] = gzip.compress(MATRIX)
    first, again = fetch(name), fetch(name)
    for table in (first, again):
        assert table.X.tolist() == [[1.5, 5], [2, 6], [3, 7], [4, 8.1]]
        assert table.sheet["tissue"].tolist() == ["tumour", "normal", "tumour", "normal"]
    assert (first.defaults, first.findings) == (again.defaults, again.findings)
    assert server.asked == [path]


def test_a_geo_file_put_there_by_hand_is_read_again_once_it_changes(folder):
    folder.mkdir()
    (folder / "GSE12_series_matrix.txt").write_bytes(MATRIX)
    assert fetch("GSE12").X[0, 0] == 1.5
    (folder / "GSE12_series_matrix.txt").write_bytes(MATRIX.replace(b"1.5", b"9.5"))
    assert fetch("GSE12").X[0, 0] == 9.5
    assert len(list((download.cache_folder() / "parsed").iterdir())) == 1
    with pytest.raises(InputError, match="Cannot download 'GSE1'"):
        fetch("GSE1")


def test_a_series_on_several_platforms_asks_for_one(server, folder):
    names = ["GSE14520-GPL3921_series_matrix.txt.gz", "GSE14520-GPL571_series_matrix.txt.gz"]
    server.pages["/GSE14nnn/GSE14520/matrix/"] = "".join(f'<a href="{name}">{name}</a>' for name in names).encode()
    for name in ("GSE14520", "GSE14520-GPL1"):
        with pytest.raises(InputError, match='use = "GSE14520-GPL3921", use = "GSE14520-GPL571"'):
            fetch(name)
    with pytest.raises(InputError, match="GEO has no series matrix for GSE14521"):
        fetch("GSE14521")


@pytest.mark.parametrize("body", [b"<html>Log in</html>", gzip.compress(MATRIX, mtime=0)[:-9], b""])
def test_a_page_that_is_not_the_series_is_not_kept(server, folder, body):
    server.pages["/GSEnnn/GSE1/matrix/GSE1_series_matrix.txt.gz"] = body
    with pytest.raises(InputError, match="not a gzip file"):
        fetch("GSE1")
    assert not list(folder.iterdir())
