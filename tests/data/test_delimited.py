import gzip

import numpy as np
import pytest

from gridsearch.core.errors import InputError
from gridsearch.data import limits
from gridsearch.data.readers import read, read_sheet

NAN = np.nan


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("id,label,a,b\ns1,x,+1.5,1E-3\ns2,y,.5,−2", [[1.5, 0.001], [0.5, -2]]),
        ('id,label,a,b\ns1,x,"1,234.5",7\ns2,y,3.25,#DIV/0!', [[1234.5, 7], [3.25, NAN]]),
        ("id;label;a;b\ns1;x;1.234,5;7\ns2;y;3,25;-", [[1234.5, 7], [3.25, NAN]]),
        ("id;label;a;b\ns1;x;1,234;7,125\ns2;y;3,250;9,001", [[1.234, 7.125], [3.25, 9.001]]),
        ("id;label;a;b\ns1;x;1.234;7.125\ns2;y;3.250;9.001", [[1.234, 7.125], [3.25, 9.001]]),
        ("id, label, a, b\rs1, x, 1, 2\rs2, y, 3, NA\r", [[1, 2], [3, NAN]]),
        ("id   label a   b\n s1  x 1   2\n s2  y 3   4\n", [[1, 2], [3, 4]]),
        ("#id,label,a,b\ns1,x,1,2\n# a remark\ns2,y,3,4\n", [[1, 2], [3, 4]]),
        ("id,label,a,b\ns1,x,1,2\nid,label,a,b\ns2,y,3,4\nTotal,,4,6\n", [[1, 2], [3, 4]]),
        ('id,label,note,a,b\ns1,x,"two\nlines, ""quoted""",1,2\ns2,y,5" long,3,4\n', [[1, 2], [3, 4]]),
        ("gene,s1,call,s2,call,p value\nlabel,x,,y,,\na,1,P,3,A,0.5\nb,2,M,4,P,0.1\n", [[1, 2], [3, 4]]),
        ("gene,s1,s2\nlabel,x,y\na,1,3\nb,2,4\n__no_feature,9,9\n", [[1, 2], [3, 4]]),
    ],
)
def test_ways_of_writing_one_table(saved, text, values):
    table = read(saved(text))
    np.testing.assert_array_equal(table.X, values)
    assert (list(table.genes), list(table.samples)) == (["a", "b"], ["s1", "s2"])
    assert list(table.sheet["label"]) == ["x", "y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("id,label,a,b\n", "no rows"),
        ("id,label,a,b\ns1,x,1,2\ns2,y,3,4\ns3,y,5", "Line 4 has 3 cells"),
        ("id,label,a,b\ns1,x,1,2\ns2,y,3,4,5\ns3,y,5,6", "Line 3 has more cells"),
        ("id,label,a,b\ns1,x,1,2\ns2,y,3,oops\ns3,y,5,6", r"'oops' in row 3 \(s2\), column 'b'"),
        ("id,label,a,b\ns1,x,1,<0.5\ns2,y,3,<0.5\ns3,y,5,6", "'<0.5'"),
        ("gene,s1,s2\na,1,2\nb,(3.5),(4.5)\nc,1,5", r"'\(3.5\)'"),
        ('id,label,a,b\ns1,"x,1,2\ns2,y,3,4\n', "quotation mark on line 2"),
        ('id,label,a,b\ns1,"x,1,2\ns2,y,3,4\ns3,y",5,6\n', "quotation mark on line 2"),
        ("id\tlabel\ta\tb\ns1\tx\t1,234\t5\ns2\ty\t3,456\t7\n", "decimal ="),
        (",a,b\nc,1,2\nd,3,4\n", "orientation"),
        ("id,label\ns1,x\ns2,y\n", "no columns of numbers"),
        ("id,label,a\n".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"id,a\n" * 999, mtime=0)[:-20], "cut short"),
        ("#1.2\n3\t2\nName\tDescription\ts1\ts2\na\tna\t1\t2\n", "promises 3 genes"),
        ('!Series_title\t"x"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\na\t1\n', "cut short"),
        ('!Series_title\t"x"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n!series_matrix_table_end', "supplementary"),
    ],
)
def test_bad_files_are_refused_by_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


def test_ids_keep_their_spelling(saved):
    table = read(saved("sample,label,7157,NA,1e5\n007,x,1,2,3\n1.10,y,4,5,6\n"))
    assert (list(table.samples), list(table.genes)) == (["007", "1.10"], ["7157", "NA", "1e5"])


def test_no_header_with_the_label_last(saved):
    table = read(saved("1.5,2.5,3.5,0\n4.5,5.5,6.5,1\n7.5,8.5,9.5,0\n1.25,2,3,1\n"))
    assert table.X[0].tolist() == [1.5, 2.5, 3.5]
    assert list(table.sheet["label"]) == ["0", "1", "0", "1"]


def test_a_table_longer_than_one_block_of_the_parser(saved):
    X = np.random.default_rng(0).integers(0, 10**6, (4, 40_000))
    rows = "".join(f'g{j},"a, b\nc",{",".join(map(str, column))}\n' for j, column in enumerate(X.T.tolist()))
    table = read(saved("gene,description,s1,s2,s3,s4\n" + rows))
    np.testing.assert_array_equal(table.X, X)
    assert set(table.annotations["description"]) == {"a, b c"}
    assert table.genes[-1] == "g39999"


def test_geo_characteristics_go_by_key(saved):
    path = saved(
        '!Sample_geo_accession\t"GSM1"\t"GSM2"\n!Sample_characteristics_ch1\t"age: 50"\t"Tissue: normal"\n'
        '!Sample_characteristics_ch1\t"tissue: tumour"\t""\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\na\t1\t2\n!series_matrix_table_end\n'
    )
    assert read(path).sheet.to_dict("list") == {"age": ["50", ""], "Tissue": ["tumour", "normal"]}
    assert list(read_sheet(path)["geo_accession"]) == ["GSM1", "GSM2"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("3 2 1\n# a b\n1 0 1\n", "bab"),
        ("3 2 1\n#a b\nb\ta\tb\n", "bab"),
        ("3 2 1\n# a b\nx y x\n", "aba"),
        ("s1,a\ns2,b\ns3,a\n", "aba"),
        ("Patients, 2020\nsample,label,age\ns1,a,\ns2,b,4\ns3,a\n", "aba"),
        ("label\nthe a\nthe b\nthe a\nthe a\n", ["the a", "the b", "the a", "the a"]),
    ],
)
def test_sheets(saved, text, labels):
    assert list(read_sheet(saved(text))["label"]) == list(labels)


def test_a_compressed_file_is_refused_before_it_is_unpacked_whole(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**24)
    cut_short = gzip.compress(b"1," * 2**25, compresslevel=1)[:-100]  # reading to the end would say so instead
    with pytest.raises(InputError, match="pass the limit"):
        read(saved(cut_short))


@pytest.mark.parametrize(("limit", "what"), [("MAX_GENES", "2 genes"), ("MAX_SAMPLES", "2 samples")])
def test_limits_of_shape(saved, monkeypatch, limit, what):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=f"{what} pass the limit"):
        read(saved("id,label,a,b\ns1,x,1,2\ns2,y,3,4\n"))


def test_one_long_line_among_many_short_ones_is_not_padded_out(saved):
    with pytest.raises(InputError, match="pass the limit"):
        read(saved("1,2\n" * 50_000 + "1," * 50_000))
