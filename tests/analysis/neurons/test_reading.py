"""Every form of the same recordings reads the same, and what is in doubt is refused."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

import alexnet_np
import stimuli
from analysis.neurons import NeuronStudy, tables
from tests.support import save_images

from .simulated import Pixels, long_table, moments, some_shapes, spikes

FILES = ["a/1.png", "a/2.png", "b/1.png", "b/größe.png"]
RESPONSES = spikes(np.arange(12).reshape(3, 4) + 1, 5, 0.2) / 4
LONG = long_table(RESPONSES, {"stimulus": FILES}, ["0", "1", "2"])


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = save_images(tmp_path_factory.mktemp("images"), FILES)
    rows = "".join(f"{name},h{n},{n // 2},{n % 2 / 10}\n" for n, name in enumerate(FILES))
    (folder / "stimuli.csv").write_text(f"filename,stimulus_id,object,contrast\n{rows}", "utf-8")
    return stimuli.open_images(folder)


def read(source, images="shapes", **options):
    return NeuronStudy(Pixels(), source, images, "linear", **options).recordings


def check(found, names=("0", "1", "2")):
    assert found.neurons == list(names) and found.stimuli.names == FILES
    for ours, expected in zip(found[2:5], moments(RESPONSES), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def by_neuron():
    return LONG.pivot(index=["stimulus", "trial"], columns="neuron", values="response")


TABLES = {
    "long": lambda: LONG.to_csv(index=False),
    "with an index": lambda: LONG.to_csv(),
    "European": lambda: (
        "\ufeffV4, array 2\r\n\r\n" + LONG.to_csv(sep=";", decimal=",", index=False)
    ),
    "tabs": lambda: LONG.to_csv(sep="\t", decimal=",", index=False) + "\t\t\t\n# the end\n",
    "other headings": lambda: LONG.to_csv(index=False, header=["Cell", "File", "rep", "Rate (Hz)"]),
    "a column a neuron": lambda: by_neuron().assign(monkey="M1").to_csv(na_rep="NA"),
    "a column a stimulus": lambda: LONG.pivot(
        index=["neuron", "trial"], columns="stimulus", values="response"
    ).to_csv(),
    "Windows and macOS": lambda: (
        LONG.to_csv(index=False).replace("/", "\\").replace("ö", "o\u0308")
    ),
    "without suffixes": lambda: LONG.to_csv(index=False).replace(".png", "").replace("a/2", "2"),
    "by label": lambda: long_table(
        RESPONSES, {"object": [0, 0, 1, 1], "contrast": ["0.0", "0.10"] * 2}, ["0", "1", "2"]
    ).to_csv(index=False),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(form, images, tmp_path):
    (tmp_path / "r.csv").write_text(TABLES[form](), "utf-8")
    check(read(tmp_path / "r.csv", images))


def test_names_that_look_like_numbers_stay_as_typed_across_chunks(images, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 40)
    for names in ["007", "7", "7.0"], ["NA", "True", "#3"]:
        long_table(RESPONSES, {"stimulus": FILES}, names).to_csv(tmp_path / "r.csv", index=False)
        check(read(tmp_path / "r.csv", images), names)


def test_a_space_that_does_not_break_splits_no_neuron(images):
    names = LONG["neuron"] + np.where(LONG["trial"] % 2, " a", "\N{NO-BREAK SPACE}a")
    check(read(LONG.assign(neuron=names), images), ["0 a", "1 a", "2 a"])


def test_tables_in_memory(images):
    check(read(LONG, images))
    check(read(by_neuron(), images))


def test_arrays(images, tmp_path):
    check(read(np.ma.masked_invalid(RESPONSES), images, recorded_axes="nst"))
    np.save(tmp_path / "r.npy", np.asfortranarray(RESPONSES.transpose(2, 0, 1)))
    check(read(tmp_path / "r.npy", images, recorded_axes="TNS"))
    savemat(tmp_path / "r.mat", {"r": RESPONSES.T, "depth": np.arange(3)})
    check(read(tmp_path / "r.mat", images, recorded_axes="TSN"), "123")
    with h5py.File(tmp_path / "new.mat", "w") as file:
        for name in "r", "other":
            file.create_dataset(name, data=RESPONSES.T).attrs["MATLAB_class"] = "double"
    check(read(tmp_path / "new.mat", images, recorded_axes="NST", recorded_variable="r"), "123")
    with pytest.raises(alexnet_np.ERRORS, match=r"--recorded-variable.*other \(3, 4, 5\)"):
        read(tmp_path / "new.mat", images, recorded_axes="NST")
    with pytest.raises(alexnet_np.InputError, match=r"is \(3, 4, 5\).*--recorded-axes"):
        read(RESPONSES, images)
    with pytest.raises(alexnet_np.InputError, match="5 stimuli along its axis, and there are 4"):
        read(RESPONSES, images, recorded_axes="NTS")


def test_brain_scores_assembly(images, tmp_path):
    ids = {"stimulus_id": ["h0", "h1", "h2", "h3"], "neuroid_id": ("neuroid", ["x", "y", "z"])}
    array = xr.DataArray(RESPONSES, ids, ("neuroid", "stimulus_id", "repetition"))
    check(read(array, images), "xyz")
    assembly = array.stack(presentation=["repetition", "stimulus_id"]).expand_dims("time_bin")
    check(read(assembly, images), "xyz")
    for engine in "h5netcdf", "scipy":
        assembly.reset_index("presentation").to_netcdf(tmp_path / f"{engine}.nc", engine=engine)
        check(read(tmp_path / f"{engine}.nc", images), "xyz")
    with pytest.raises(alexnet_np.InputError, match=r"differ in 'time_bin'.*--window time_bin="):
        read(xr.concat([assembly] * 2, "time_bin"), images)
    (tmp_path / "cut.nc").write_bytes((tmp_path / "h5netcdf.nc").read_bytes()[:900])
    with pytest.raises(alexnet_np.InputError, match="cut off"):
        read(tmp_path / "cut.nc", images)


HEAD = "neuron,stimulus,response\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no headings"),
        (HEAD, "no rows"),
        (HEAD + "a,a/1.png,1\na,x.png,2\nb,y.png,\n", "2 of its .* x.png; stimulus y.png"),
        (HEAD + "a,1.png,1\n", r"1.png \(fits 2\)"),
        (HEAD + "a,a/1.png,1,5\n", "more cells than"),
        (HEAD + "a,a/1.png,1\na,a/1.png,1,5,6\n", "well-formed"),
        (HEAD + "a,a/1.png,1,5,6\n", "well-formed"),
        (HEAD + "a,a/1.png,3 Hz\n", "'3 Hz'"),
        (HEAD + 'a,a/1.png,"1,250"\na,a/2.png,3\n', "several ways"),
        (HEAD + "a,a/1.png,inf\n", "'a' has a response of inf"),
        (HEAD + "a,a/1.png,NaN\n", "every trial is missing"),
        (HEAD + ",a/1.png,1\n", "a name for every neuron"),
        (HEAD + "a,a/1.png,1\n" * 200 + "\udce9,a/1.png,1\n", r"not UTF-8 text \(line 202\)"),
        ("neuron,stimulus,amplitude\na,a/1.png,1\n", "Its headings are"),
        ("cell,unit,stimulus,response\n1,1,a/1.png,1\n", "'cell' and 'unit'"),
        ("neuron,stimulus,trial,response\n" + "a,a/1.png,1,4\n" * 2, "several rows for neuron a"),
        ("stimulus,n1,n2\na/1.png,lost,1\na/2.png,2,1\n", "under 'n1'"),
        ("neuron,a/1.png\nx,1\nTotal,1\n", "'Total' looks like no neuron"),
    ],
)
def test_refusals_name_the_cause(text, words, images, tmp_path):
    (tmp_path / "r.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(alexnet_np.ERRORS, match=words):
        read(tmp_path / "r.csv", images)


def test_groups_come_from_labels(images):
    assert read(LONG, images).stimuli.groups.tolist() == [0, 1, 2, 3]
    assert read(LONG, images, group=["object"]).stimuli.groups.tolist() == [0, 0, 1, 1]


def test_shapes_at_their_own_blurs_by_label_beta_or_place():
    labels = some_shapes(362, [0, 1.05]).labels
    responses = spikes(np.full((2, 724), 5), 2)
    table = long_table(responses, labels, ["0", "1"])
    found = read(table.sample(frac=1, random_state=0).sort_values("neuron"))
    np.testing.assert_array_equal(found.mean, responses.mean(axis=2))
    np.testing.assert_array_equal(found.stimuli.groups, [*range(362)] * 2)
    by_beta = table.assign(beta=table["blur"] / 10.5).drop(columns=["blur", "size"])
    assert read(by_beta, size=21).identity() == found.identity()
    by_place = read(responses, recorded_axes="NST", size=21, blurs=[0, 1.05])
    assert by_place.identity() == found.identity()


def test_unknown_shapes_are_named():
    rows = [(1, 0, 0), (52, 0, 0), (3, 1, 0), (3, 45, -1), (3, 45, "high")]
    table = pd.DataFrame(rows, columns=["shape", "rotation", "blur"]).assign(neuron=1, response=1)
    with pytest.raises(alexnet_np.InputError, match=r"4 of its.*shape 52.*rotation 1;.*-1.*high"):
        read(table)
    with pytest.raises(alexnet_np.InputError, match="largest that fits at this offset is 21"):
        read(table[:1], offset=(11, 0))
