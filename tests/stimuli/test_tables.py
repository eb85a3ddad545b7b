"""Conditions tables, lists with labels, and exported tables."""

import tarfile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

import stimuli
from stimuli import ImageError, StimulusError, atomic, open_images
from stimuli.tables import read_columns
from tests.support import save_images, table

CLEAN = "file,kind,contrast\n1.png,größe,0.5\n0.png,-x,1\n1.png,007,0.25\n"
LABELS = {"kind": ["größe", "-x", "007"], "contrast": [0.5, 1, 0.25]}


def labels(images):
    return {name: values.tolist() for name, values in images.labels.items()}


def packed(folder):
    with tarfile.open(folder.with_suffix(".tar"), "w") as tar:
        tar.add(folder, ".")
    return folder.with_suffix(".tar")


@pytest.fixture
def folder(tmp_path):
    return save_images(tmp_path / "set", 2)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("0.25", "0,25"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Session 3,,\n,,\n" + CLEAN.replace("\n", ",\n\n"),
        CLEAN.replace("file", "Stim Image"),
        'kind,contrast,image\ngröße,"0,5",1.png\n-x,1,.\\0.png\n007,"0,25",./1.png',
    ],
)
def test_a_table_gives_its_order_its_trials_and_its_labels(folder, text):
    (folder / "stimuli.csv").write_bytes(text.encode())
    (folder / "trials.txt").write_bytes(text.encode())
    for source in folder, folder / "stimuli.csv", folder / "trials.txt", packed(folder):
        found = open_images(source)
        assert (found.names, labels(found)) == (["1.png", "0.png", "1.png"], LABELS)
        np.testing.assert_array_equal(found.picture(2)[0].values, Image.open(folder / "1.png"))
    assert "3 files in" in repr(found) and "labels kind, contrast" in repr(found)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1_12", "11_2"], ["1_12", "11_2"]),
        (["007", "7"], ["007", "7"]),
        (["-3", "+4"], [-3, 4]),
        (["1e-3", "NA"], [0.001, np.nan]),
        (["NA", "None"], ["NA", "None"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (['"\'1,250"', "980"], ["1,250", "980"]),
        (['"10,20"', '"30,40"'], ["10,20", "30,40"]),
        (["\u221290", "\uff15"], [-90, 5]),
        (["e\u0301", "\xe9"], ["\xe9", "\xe9"]),
        (["1.250", "0.5"], [1.25, 0.5]),
        (["'tis", "٣"], ["'tis", "٣"]),
    ],
)
def test_labels_are_as_typed_and_numbers_are_numbers(folder, cells, expected):
    (folder / "stimuli.csv").write_text("file,x\n0.png,{}\n1.png,{}".format(*cells), "utf-8")
    assert repr(labels(open_images(folder))["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8 text.*cp1252"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "empty"),
        (b"file,x\n", "no rows"),
        (b"file,x\n0.png,0,5\n1.png,1", "more cells"),
        (b"file,x,x\n0.png,1,2\n1.png,1,2", "2 columns named 'x'"),
        (b"file,x\n0.png,1\n,2\n1.png,3", "names no image"),
        (b"file,x\n0.png,1\n1.png,3\nTotal,4", "'Total,4' names no image"),
        (b'file,x\n0.png,"1\n1.png,3', "not a well-formed table"),
        (b'file,x\n0.png,"1,250"\n1.png,3', "'1,250' under 'x' can be read in several ways"),
        (b"file;x\n0.png;1.250\n1.png;0,5", "'1.250' under 'x'"),
        (b"file,x\n0.png,(90)\n1.png,3", "several ways"),
        (b"left,right\n0.png,1.png", "'left' and 'right'"),
        (b"file,x\n0.png,1", "no row for 1.png"),
        (b"file,x\n0.png,1\n1.png,2\n2.png,3", "names 2.png"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(folder, content, words):
    (folder / "stimuli.csv").write_bytes(content)
    with pytest.raises(ImageError, match=words):
        open_images(folder)


def test_caffes_list_and_a_list_with_repeats(folder):
    save_images(folder, ["a b.png"])
    (folder / "val.txt").write_text("1.png 17\na b.png\t3\n1.png 0\n")
    found = open_images(folder / "val.txt")
    assert (found.names, labels(found)) == (["1.png", "a b.png", "1.png"], {"label": [17, 3, 0]})
    for heading in "", "image\n":
        (folder / "trials.csv").write_text(f"{heading}1.png\n0.png\n1.png\n")
        assert open_images(folder / "trials.csv").names == ["1.png", "0.png", "1.png"]


def test_accents_that_a_mac_decomposed_find_their_file(tmp_path):
    (save_images(tmp_path, ["\xe9.png"]) / "stimuli.csv").write_text(
        "file,x\ne\u0301.png,1", "utf-8"
    )
    for source in tmp_path, tmp_path / "stimuli.csv":
        assert open_images(source).names == ["\xe9.png"]


def test_each_subfolder_follows_its_own_table(tmp_path):
    save_images(tmp_path, ["a/0.png", "a/1.png", "b/0.png", "c/0.png"])
    (tmp_path / "a" / "stimuli.csv").write_text("file,x\n1.png,1\n0.png,2")
    (tmp_path / "c" / "stimuli.csv").write_text("file,y\nc/0.png,p\nc/0.png,q")
    found = open_images(tmp_path)
    assert found.names == ["a/1.png", "a/0.png", "b/0.png", "c/0.png", "c/0.png"]
    assert found.cells(range(1, 4)) == {"x": ["2", "", ""], "y": ["", "", "p"]}


@pytest.mark.parametrize(
    "text",
    [
        "index,layer,unit\n0.5,conv2,118\n\n,fc8,7\n# the end\n",
        "\ufeffMy measures; March\r\n;;\r\nindex;Layer;UNIT\r\n0,5;conv2;118;;;\r\n;fc8;7\r\n",
        "# layer, unit\nlayer\tunit\tindex\nconv2 \t118\t0,5\nfc8\t7",
    ],
)
def test_a_table_with_required_headings(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    required = {"layer": ["conv2", "fc8"], "unit": ["118", "7"]}
    assert read_columns(tmp_path / "t.csv", [*required]) == required | {"index": ["0.5", ""]}
    assert read_columns(tmp_path / "t.csv", [*required], others=False) == required


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("layer,x\nfc8,1", "no line with the headings layer, unit"),
        ("layer,unit,Unit\nfc8,1,1", "2 columns named 'unit'"),
        ("Title\nlayer,unit\n\nfc8,0,5", "line 4, which starts 'fc8', has more cells"),
        ("layer,unit\n\n", "no rows"),
    ],
)
def test_a_table_with_required_headings_is_refused_with_the_cause(tmp_path, text, words):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ImageError, match=words):
        read_columns(tmp_path / "t.csv", ["layer", "unit"])


def exported(folder, **columns):
    shown = stimuli.StimulusSet(columns, lambda i: np.float32(i)[:, None, None] * np.ones((9, 9)))
    stimuli.export(shown, folder)
    return folder


TEXT = st.text(st.sampled_from("-=+@'\" \t\r\n,;.|#017aeé_"), max_size=6)


@given(st.lists(TEXT, min_size=1, max_size=4))
@example(["-x", "007", "=a", "a\rb", "12", "'-x", " a ", ""])
@example(["1", "2"])
@example(["0,5", "1,5"])
def test_exported_labels_read_back_exactly_and_stay_text(tmp_path_factory, texts):
    numbers = [n - 0.5 for n in range(len(texts))]
    folder = exported(tmp_path_factory.mktemp("set"), Name=np.array(texts, object), n=numbers)
    found = labels(open_images(folder))
    assert (found["Name"], found["n"]) == (texts, numbers)
    for row in table(folder / "stimuli.csv"):
        assert not row["Name"].lstrip().startswith(tuple("=+-@")) and not row["Name"].isdigit()


def test_an_exported_folder_in_a_tar_is_the_same(tmp_path):
    folder = exported(tmp_path / "set", level=[0, 1, 2])
    loose, tar = open_images(folder), open_images(packed(folder))
    assert labels(tar) == labels(loose) and tar.picture(2)[0].is_input
    np.testing.assert_array_equal(tar.picture(2)[0].values, np.full((9, 9, 3), 2))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,level\n0.png,0\n1.png,1\n", "lost grey_at_zero and value_at_white"),
        ("file,grey_at_zero\n0.png,128\n1.png,128\n", "lost value_at_white"),
        ("", "is empty"),
        ("file,grey_at_zero,value_at_white\n", "no rows"),
        ("file,grey_at_zero,value_at_white\n0.png,128,127\n", "no row for 1.png"),
    ],
)
def test_an_exported_table_that_lost_its_mapping_is_refused(tmp_path, text, words):
    folder = exported(tmp_path / "set", level=[0, 1])
    (folder / "stimuli.csv").write_text(text)
    for source in folder, packed(folder), folder / "1.png":
        with pytest.raises(StimulusError, match=words):
            open_images(source).picture(0)


def test_a_built_in_set_without_our_mark_is_known_by_its_labels(folder):
    (folder / "stimuli.csv").write_text("file,size,blur,shape,rotation\n0.png,31,0,1,0\n")
    with pytest.raises(ImageError, match="lost grey_at_zero"):
        open_images(folder)


@pytest.mark.parametrize("make", [lambda p: p.write_text("new"), lambda p: save_images(p, 1)])
def test_a_write_is_whole_or_nothing(tmp_path, make):
    with pytest.raises(KeyboardInterrupt), atomic.replacing(tmp_path / "target") as partial:
        make(partial)
        assert partial.match(".target.*.partial")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with atomic.replacing(tmp_path / "target") as partial:
        make(partial)
    assert [path.name for path in tmp_path.iterdir()] == ["target"]
