"""What labs bring is read as they meant it, or is refused with advice that then works."""

import dataclasses
import gzip
import re
import shlex
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from scipy.io import savemat

import alexnet_np
import stimuli
from analysis.neurons import NeuronStudy, compare
from analysis.recording.shown import load
from analysis.results.folder import Folder
from analysis.running.shards import Shard, saved
from tests.support import pixels, save_images, table

from .simulated import Pixels, long_table, moments, some_shapes, spikes

FILES = [f"img{n}.png" for n in range(1, 21)]
RNG = np.random.default_rng(0)
TRIALS = spikes(RNG.gamma(4, 3, (4, 20)), 4)
LONG = long_table(TRIALS, {"stimulus": FILES})
WIDE = LONG.pivot(index=["stimulus", "trial"], columns="neuron", values="response").reset_index()
ORDER = RNG.permutation(20)
SHUFFLED = np.array(FILES)[ORDER]


@pytest.fixture(scope="module")
def imgs(tmp_path_factory):
    return save_images(tmp_path_factory.mktemp("lab") / "imgs", FILES)


def read(source, images="shapes", **options):
    return NeuronStudy(Pixels(), source, images, "linear", **options).recordings


def check(recordings, trials=TRIALS):
    for ours, expected in zip(recordings[2:5], moments(trials), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-9)


def refusal(source, images="shapes", **options):
    with pytest.raises(alexnet_np.ERRORS) as caught:
        read(source, images, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def advised(flag, source, images, **options):
    """The recordings, with the words that their refusal prints after an option."""
    words = re.search(rf"give --{flag} (.*?)(\. |$)", refusal(source, images, **options))[1]
    value = words if flag == "stimulus-column" else shlex.split(words)
    return read(source, images, **options, **{flag.replace("-", "_"): value})


def write_conditions(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "stimuli.csv", index=False)


@pytest.mark.parametrize("form", ["stack", "files", "files with a label"])
def test_copies_of_a_picture_share_a_fold(form, tmp_path):
    images, source = pixels(60, 8, 8, 3).repeat(4, axis=0), tmp_path
    rates = np.random.default_rng(1).normal(size=(30, 60)).repeat(4, axis=1)
    responses = rates + np.random.default_rng(2).normal(0, 0.3, rates.shape)
    names = [f"{n:03}.{'bmp' if n % 2 else 'png'}" for n in range(240)]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(tmp_path / name)
    if form == "stack":
        source = stimuli.open_images(images, axes="NHWC")
    if form == "files with a label":
        write_conditions(tmp_path, file=names, attention=["in", "in", "out", "out"] * 60)
    fit = compare(Pixels(), responses, source, "linear", recorded_axes="NS")
    assert abs(fit["explained"].item()) < 0.05
    pooled = 2 if form == "files with a label" else 4
    np.testing.assert_allclose(fit["response"], responses.reshape(30, -1, pooled).mean(2), 1e-5)
    folds = fit["fold"].values[0].reshape(60, -1)
    assert (folds == folds[:, :1]).all()


def test_a_label_keeps_apart_two_showings_of_one_file(tmp_path):
    save_images(tmp_path, FILES[:10])
    labels = {"file": np.repeat(FILES[:10], 2), "attention": ["in", "out"] * 10}
    write_conditions(tmp_path, **labels)
    recorded = long_table(TRIALS, labels)
    for apart in read(recorded, tmp_path), read(TRIALS, tmp_path, recorded_axes="NST"):
        check(apart)
        assert apart.stimuli.groups.tolist() == np.repeat(range(10), 2).tolist()
        assert apart.stimuli.names[1] == "img1.png (attention out)"
    assert "fits 2" in refusal(recorded.drop(columns="attention"), tmp_path)
    check(read(recorded, tmp_path, ignore_columns="attention"), TRIALS.reshape(4, 10, 8))


def test_a_label_in_the_recordings_keeps_copies_apart(tmp_path):
    for number, name in enumerate(FILES):
        Image.fromarray(pixels(8, 8, 3, seed=number // 2)).save(tmp_path / name)
    recorded = long_table(TRIALS, {"stimulus": FILES, "attention": ["in", "out"] * 10})
    check(read(recorded, tmp_path))
    check(read(recorded, tmp_path, ignore_columns="attention"), TRIALS.reshape(4, 10, 8))


def test_silhouettes_share_folds_by_shape_and_rotation():
    labels = {"shape": np.arange(20) // 4, "rotation": np.arange(20) // 2 % 2}
    pictures = pixels(20, 45, 45).astype(np.float32)
    shown = stimuli.StimulusSet(labels | {"shift": np.arange(20) % 2}, pictures.__getitem__)
    groups = read(TRIALS, shown, recorded_axes="NST").stimuli.groups
    assert groups.tolist() == np.repeat(range(10), 2).tolist()


def test_an_order_in_doubt_is_refused(imgs, tmp_path):
    assert "img2.png or img10.png" in refusal(TRIALS, imgs, recorded_axes="NST")
    for order in FILES, sorted(FILES):
        (tmp_path / "list.txt").write_text("".join(f"{imgs / name}\n" for name in order))
        listed = stimuli.ImageSet.thaw(stimuli.open_images(tmp_path / "list.txt").freeze())
        for given in listed, [imgs / name for name in order]:
            recordings = read(TRIALS, given, recorded_axes="NST")
            check(recordings)
            assert [name.split("/")[-1] for name in recordings.stimuli.names] == order
    padded = save_images(tmp_path / "padded", [f"{n:02}.png" for n in range(20)])
    check(read(TRIALS, padded, recorded_axes="NST"))


def save_with_names(path, name):
    responses = TRIALS[:, ORDER]
    if path.name == "r.nc":
        names = {name: ("stimulus", SHUFFLED)}
        xr.DataArray(responses, names, ("neuron", "stimulus", "trial")).to_netcdf(path)
    elif path.name == "r.npz":
        np.savez(path, r=responses, **{name: SHUFFLED})
    elif path.name in ("cells.mat", "chars.mat"):
        savemat(path, {"r": responses, name: SHUFFLED.astype(object if "ll" in path.name else str)})
    else:
        with h5py.File(path, "w") as file:
            file["r"] = responses
            if path.name == "r.h5":
                file[name] = SHUFFLED.astype("S")
            elif path.name == "attribute.h5":
                file["r"].attrs[name] = SHUFFLED.astype("S")
            else:  # as MATLAB 7.3 stores a cell array of names
                cells = file.create_dataset(name, (20, 1), h5py.ref_dtype)
                for n, text in enumerate(SHUFFLED):
                    file[f"#refs#/{n}"] = np.array([[ord(c)] for c in text], np.uint16)
                    file[f"#refs#/{n}"].attrs["MATLAB_class"] = "char"
                    cells[n, 0] = file[f"#refs#/{n}"].ref


@pytest.mark.parametrize(
    "file", ["r.nc", "r.npz", "cells.mat", "chars.mat", "r.h5", "attribute.h5", "new.mat"]
)
def test_an_array_that_names_its_stimuli_is_never_matched_by_position(file, imgs, tmp_path):
    axes = {} if file == "r.nc" else {"recorded_axes": "NST"}
    save_with_names(tmp_path / file, "filename")
    check(read(tmp_path / file, imgs, **axes))
    save_with_names(tmp_path / file, "pics")
    check(advised("stimulus-column", tmp_path / file, imgs, **axes))


def test_a_shared_label_comes_before_the_files_names(tmp_path):
    names = [f"{n}.jpg" for n in range(1, 21)]
    write_conditions(save_images(tmp_path, names), file=names, stimulus_id=ORDER + 1)
    check(read(long_table(TRIALS, {"stimulus_id": ORDER + 1}), tmp_path))
    at_odds = long_table(TRIALS, {"stimulus_id": np.arange(1, 21), "file": names})
    assert "--ignore-columns" in refusal(at_odds, tmp_path)
    check(read(at_odds, tmp_path, ignore_columns="stimulus_id"))


def test_identifiers_are_never_rounded(tmp_path):
    ids = [f"2000000.{100 + n:06}" for n in range(20)]
    write_conditions(save_images(tmp_path, FILES), file=FILES, id=ids, contrast=np.arange(20) / 3)
    long_table(TRIALS, {"id": ids}).to_csv(tmp_path / "r.csv", index=False)
    check(read(tmp_path / "r.csv", tmp_path))
    check(read(long_table(TRIALS, {"id": list(map(float, ids))}), tmp_path))
    check(read(long_table(TRIALS, {"contrast": np.float32(np.arange(20) / 3)}), tmp_path))
    assert "2000000.000120" in refusal(
        long_table(TRIALS, {"id": [*ids[1:], ids[0][:-3] + "120"]}), tmp_path
    )


def test_paths_and_numbers_name_files(imgs, tmp_path):
    for start in "imgs/", "imgs\\", f"{imgs}/", "D:\\rig\\imgs\\":
        check(read(LONG.assign(stimulus=start + LONG["stimulus"]), imgs))
    check(read(long_table(TRIALS, {"stimulus": np.arange(20.0)}), save_images(tmp_path, 20)))


def test_numbers_index_a_stack_if_they_show_where_counting_starts():
    stack = stimuli.open_images(pixels(20, 45, 45), axes="NHW")
    for start in 0, 1:
        check(read(long_table(TRIALS[:, ORDER], {"image": ORDER + start}), stack))
    inner = long_table(TRIALS[:, 1:], {"image": np.arange(1, 20)})
    assert "neither 0 nor 20" in refusal(inner, stack)
    settled = read(pd.concat([inner, inner[:1].assign(image=0, response=np.nan)]), stack)
    np.testing.assert_allclose(settled.mean[:, 1:], TRIALS[:, 1:].mean(axis=2))


@pytest.mark.parametrize(
    ("unit", "other"), [("unit", "channel"), ("unit", "day"), ("unit_id", "channel_group")]
)
def test_neurons_are_never_pooled(unit, other, imgs):
    number = LONG["neuron"].str[1:].astype(int)
    recorded = LONG.drop(columns="neuron").assign(**{unit: number % 2, other: number // 2})
    for rows in recorded, recorded.drop(columns="trial"):
        recordings = advised("neuron-columns", rows, imgs)
        check(recordings)
        assert recordings.neurons == ["0/0", "1/0", "0/1", "1/1"]
    check(read(recorded, imgs, keep=f"{other}=1"), TRIALS[2:])


def test_days_with_different_stimuli_and_days_in_a_wide_table(imgs):
    assert "'day'" in refusal(LONG.assign(day=LONG["stimulus"] < "img3"), imgs)
    wide = WIDE.assign(day=WIDE["trial"] // 2)
    check(advised("neuron-columns", wide, imgs), np.r_[TRIALS[..., :2], TRIALS[..., 2:]])


def test_time_bins_are_never_repeats(imgs, tmp_path):
    bins = spikes(TRIALS + 1, 4)
    expected = bins[..., 2:].mean(axis=3) - bins[..., 0]
    rows = pd.concat(
        long_table(bins[..., n], {"stimulus": FILES}).assign(time=50 * n - 50, end=50 * n)
        for n in range(4)
    )
    rows = rows.sample(frac=1, random_state=0).sort_values("neuron")
    assert "--window time=" in refusal(rows, imgs)
    timed = {"window": "time=50..100", "baseline": "time=-50"}
    check(read(rows, imgs, **timed), expected)
    assert "column 'trial'" in refusal(rows.drop(columns="trial"), imgs, **timed)
    assert "every bin a row" in refusal(rows[rows["response"] != 9], imgs, **timed)
    assert "share a bin" in refusal(rows, imgs, window="time=0..100", baseline="time=-50..0")
    named = rows[rows["time"] <= 0].drop(columns="end")
    named["epoch"] = named.pop("time").map({-50: "baseline", 0: "stim"})
    assert "'epoch'" in refusal(named, imgs)
    check(read(named.drop(columns="trial"), imgs, window="epoch=stim"), bins[..., 1])
    subtracted = read(named, imgs, window="epoch=stim", baseline="epoch=baseline")
    check(subtracted, bins[..., 1] - bins[..., 0])
    listed, timed = [imgs / name for name in FILES], {"window": "bin=2..3", "baseline": "bin=0"}
    assert "B for time bins" in refusal(bins, listed, recorded_axes="NST")
    assert "--window bin=3" in refusal(bins, listed, recorded_axes="NSTB")
    check(read(bins.astype(np.uint8), listed, recorded_axes="NSTB", **timed), expected)
    labelled = xr.DataArray(bins, {"stimulus": FILES}, ("neuron", "stimulus", "trial", "bin"))
    check(read(labelled, imgs, **timed), expected)


def test_real_repeats_are_pooled_after_at_most_one_refusal(imgs):
    check(read(LONG.rename(columns={"trial": "block"}), imgs))
    extra = {"time": np.arange(len(LONG)), "eye x": np.sin(np.arange(len(LONG)))}
    check(advised("ignore-columns", LONG.assign(**extra), imgs))
    sessions = LONG.assign(session=LONG["trial"] // 2, trial=LONG["trial"] % 2)
    check(advised("ignore-columns", sessions, imgs))


def test_a_key_press_is_no_response(imgs):
    both = LONG.assign(firing_rate=LONG["response"], response=np.arange(len(LONG)) % 3)
    assert "--response-columns" in refusal(both, imgs)
    check(advised("ignore-columns", both, imgs, response_columns="firing_rate"))
    check(read(both, imgs, ignore_columns="response"))


@pytest.mark.parametrize("odd", ["key_resp.rt", "eye_x", "pupil", "response", "eye1"])
def test_only_neurons_are_fitted_from_a_wide_table(odd, imgs):
    wide = WIDE.rename(columns={"trial": "trials.thisN"}).assign(**{"Unnamed: 0": range(80)})
    check(read(wide, imgs))
    check(advised("ignore-columns", wide.assign(**{odd: np.cos(np.arange(80))}), imgs))
    renamed = wide.rename(columns={"n0": "left", "n1": "right"})
    check(read(renamed, imgs, response_columns="*"))


def test_copied_rows_and_padding_never_raise_the_ceiling(imgs):
    for rows in LONG, WIDE:
        for once in rows, rows.drop(columns="trial"):
            assert "pasted twice" in refusal(pd.concat([once, once]), imgs)
    unnumbered = LONG.drop(columns="trial")
    assert "'n0'" in refusal(pd.concat([unnumbered, unnumbered[:80]]), imgs)
    for stimuli_padded in 2, 18:
        padded = TRIALS.copy()
        padded[:, :stimuli_padded, 3:] = 0
        if stimuli_padded == 2:  # few, but in many neurons
            padded = np.concatenate([padded * (n + 1) for n in range(3)])
        rows = long_table(padded, {"stimulus": FILES}).sample(frac=1, random_state=0)
        assert "Put NaN" in refusal(rows, imgs)
        assert "Put NaN" in refusal(padded, [imgs / f for f in FILES], recorded_axes="NST")


def test_sparse_neurons_are_not_taken_for_artefacts():
    stack = stimuli.open_images(pixels(300, 45, 45), axes="NHW")
    for seed, (neurons, rate, trials) in enumerate(
        [(1, 0.1, 2), (1, 2, 2), (3, 0.5, 5), (30, 0.05, 3)] * 3
    ):
        counts = spikes(
            np.random.default_rng(seed).gamma(1, rate, (neurons, 300)), trials, seed=seed
        )
        check(read(counts, stack, recorded_axes="NST"), counts)


@pytest.mark.parametrize("heading", ["size (deg)", "size_deg", "blur [arcmin]", "rotation (rad)"])
def test_other_units_are_refused(heading):
    name = re.match("[a-z]+", heading)[0]
    rows = long_table(TRIALS, some_shapes(10, [0, 2]).labels)
    assert f"Convert the column and call it {name}" in refusal(rows.rename(columns={name: heading}))
    ours = {"size": "Size (px)", "rotation": "rotation (deg)"}
    assert read(rows.rename(columns=ours)).identity() == read(rows).identity()


@pytest.mark.parametrize("separator", ";\t")
def test_a_point_that_may_mark_thousands_is_refused(separator, imgs, tmp_path):
    text = "neuron;stimulus;response\na;img1;950\na;img2;1.250\n".replace(";", separator)
    (tmp_path / "r.csv").write_text(text)
    assert "several ways" in refusal(tmp_path / "r.csv", imgs)
    (tmp_path / "r.csv").write_text(text.replace("1.250", "1.25"))
    assert read(tmp_path / "r.csv", imgs).mean.tolist() == [[950, 1.25]]


def test_descriptions_are_carried_and_split_the_population(cli, small_file, small, imgs):
    number = LONG["neuron"].str[1:].astype(int)
    rows = LONG.assign(region=np.where(number < 3, "V4", "=IT"), depth=number * 1.5, r=number)
    rows.to_csv("r.csv", index=False)
    command = "neurons", "r.csv", "--stimuli", imgs, "--weights", small_file, "--layers", "conv2"
    assert "region V4, 3 neurons" in cli(*command, "--split-by", "Region")
    described = [(r["region"], r["depth"], r["r_label"]) for r in table("results/neurons.csv")]
    assert described[2:] == [("V4", "3.0", "2"), ("'=IT", "4.5", "3")]
    alone = compare(small, rows, imgs, "conv2", keep="region=V4")
    v4, _ = table("results/neurons-subsets.csv")
    for name in "explained", "explained_norm_high", "rsa_ceiling":
        np.testing.assert_allclose(float(v4[name]), alone[name].item(), rtol=1e-4)
    assert "not among those: region; depth" in refusal(rows, imgs, split_by="trial")


def test_a_number_describes_the_neurons_beside_a_column_for_each_stimulus(imgs):
    wide = LONG.pivot(index=["neuron", "trial"], columns="stimulus", values="response")
    recordings = advised("response-columns", wide.assign(depth=np.arange(16) // 4), imgs)
    check(recordings)
    assert recordings.descriptions == {"depth": list("0123")}


def test_a_variable_beside_an_array_describes_its_neurons(imgs, tmp_path):
    area = np.array(["V4", "V4", "IT", "V4"], object)
    savemat(tmp_path / "r.mat", {"r": TRIALS, "area": area, "file": FILES})
    recordings = read(tmp_path / "r.mat", imgs, recorded_axes="NST", keep="area=IT")
    check(recordings, TRIALS[2:3])
    assert (recordings.neurons, recordings.descriptions) == (["3"], {"area": ["IT"]})


def test_what_the_model_saw_is_said_as_record_says_it(cli, small_file, small, tmp_path, caplog):
    (tmp_path / "in").mkdir()
    for number, name in enumerate(FILES):
        frame = np.full((54, 96, 3), 128, np.uint8)
        frame[20:30, 2:12] = pixels(10, 10, 3, seed=number)
        Image.fromarray(frame).save(tmp_path / "in" / name)
    LONG[LONG["stimulus"] != "img1.png"].to_csv("r.csv", index=False)
    model = "--weights", small_file, "--layers", "conv2"
    recorded = cli("record", "in", *model, "--no-figures").splitlines()
    remarks = [line for line in recorded if line.startswith(("Cropped", "They share"))]
    for shard in "0/2", "1/2":
        cli("neurons", "r.csv", "--stimuli", "in", *model, "--shard", shard)
    merged = cli("merge", "results")
    assert len(remarks) == 2 and "responded alike" in merged
    assert {row["best_unit"] for row in table("results/neurons.csv")} == {""}
    ours, theirs = (load(tmp_path / "results" / f"{name}.nc") for name in ("neurons", "responses"))
    assert ours.names == theirs.names == FILES
    np.testing.assert_array_equal(ours.pictures, theirs.pictures)
    assert (tmp_path / "results/figures/neurons-stimuli.png").exists()
    for remark in remarks:
        assert remark in merged
    caplog.clear()
    whole = compare(small, "r.csv", "in", "fc6", resize="antialias")
    assert "border colour 128" in caplog.text and (whole["best_unit"] >= 0).all()


def test_units_that_do_not_see_the_stimulus_give_no_best_unit():
    frames = np.zeros((20, 45, 45), np.uint8)
    frames[:, :8, :8] = pixels(20, 8, 8)
    fit = compare(Pixels(), TRIALS, frames, recorded_axes="NST", axes="NHW")
    assert (fit["best_unit"] == -1).all() and "responded alike" in fit["note"].values[0]


@pytest.mark.parametrize("trials", [1, 5])
def test_untuned_neurons_get_no_tuning(trials):
    shapes = some_shapes(31)
    rates = np.full((201 if trials > 1 else 41, 124), 20.0)
    rates[0] = np.repeat([20, 30, 60, 20], 31)
    fit = compare(Pixels(), spikes(rates, trials), shapes, "linear", recorded_axes="NST")
    assert fit["blur_tuning"].values[0] == "intermediate peak"
    for name in "modulation_index", "lax", "apc_r", "joint_wins":
        assert not fit[name][1:].count()
    assert (fit["blur_tuning"] != "").sum() == fit["modulation_index"].count()


def test_the_chance_level_of_an_apc_fit_is_that_of_its_shapes():
    """These neurons are tuned, but to no curvature, so their fits are at chance."""
    for count, level in (31, 0.5), (362, 0.16):
        rates = np.random.default_rng(0).normal(100, 20, (8, count))
        shapes = some_shapes(count, [0])
        fit = compare(Pixels(), spikes(rates, 3), shapes, "linear", recorded_axes="NST")
        np.testing.assert_allclose(fit["apc_chance_r"].mean(), level, rtol=0.15)
        np.testing.assert_allclose(fit["apc_r"].mean(), level, rtol=0.15)


@pytest.mark.slow
def test_many_stimuli_with_gaps_take_little_memory():
    pictures = pixels(40_000, 5, 5).astype(np.float32)
    shown = stimuli.StimulusSet(
        {"n": np.arange(40_000)}, lambda indices: pictures[indices].repeat(9, 1).repeat(9, 2)
    )
    responses = spikes(pictures[None, :, 2, 2], 1, 0.15)
    tracemalloc.start()
    try:
        fit = compare(Pixels(), responses, shown, "linear", recorded_axes="NST")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 500e6 and fit["ridge_r"].item() > 0.9


def test_every_kind_of_file_gives_the_same_fits(imgs, tmp_path):
    text = LONG.to_csv(index=False)
    (tmp_path / "r.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "title.csv").write_text(f"Unit,spikes/s\n{text}")
    (tmp_path / "wide.csv").write_text(f"Unit,spikes/s,,,,\n{WIDE.to_csv(index=False)}")
    LONG.to_excel(tmp_path / "r.xlsx", index=False, startrow=2)
    np.savez_compressed(tmp_path / "r.npz", TRIALS)
    savemat(tmp_path / "r.mat", {"data": {"v4": {"rates": TRIALS}, "monkey": "M"}})
    listed = [imgs / name for name in FILES]
    expected = compare(Pixels(), LONG, listed)
    for path in tmp_path.iterdir():
        axes = {"recorded_axes": "NST"} if path.suffix in (".npz", ".mat") else {}
        fit = compare(Pixels(), path, listed, **axes)
        for name in "ridge_r", "r", "ceiling", "best_unit":
            np.testing.assert_allclose(fit[name], expected[name], atol=1e-9, err_msg=path.name)


def test_what_we_do_not_read_is_refused_for_what_it_is(imgs, tmp_path):
    ragged = np.array([np.ones(2), np.ones(3)], object)
    np.save(tmp_path / "r.npy", ragged)
    np.savez(tmp_path / "r.npz", ragged)
    savemat(tmp_path / "r.mat", {"r": ragged})
    for source in ragged, *(tmp_path / f"r.{suffix}" for suffix in ("npy", "npz", "mat")):
        assert re.search("ragged.*pad unequal", refusal(source, imgs, recorded_axes="NS"))
    advice = {"nwb": "pynwb", "pkl": "pickle", "gz": "not gzip", "xlsx": "damaged"}
    for suffix, words in advice.items():
        (tmp_path / f"r.{suffix}").write_bytes(b"\x80\x04")
        assert words in refusal(tmp_path / f"r.{suffix}", imgs)
    flat = pixels(100, 961)
    assert "reshape" in refusal(np.arange(100), flat, recorded_axes="S")
    assert len(read(np.arange(100), flat.reshape(100, 31, 31), recorded_axes="S").mean[0]) == 100


@pytest.mark.parametrize(("day", "axes"), [("190923", "NS"), ("210325", "NST")])
def test_real_v4_recordings_are_read_as_the_lab_saved_them(day, axes, shared):
    path = shared / "recordings" / f"responses_{day}.npy"
    recordings = read(path, path.with_name(f"images_{day}.zip"), recorded_axes=axes)
    stored = np.atleast_3d(np.load(path))
    assert recordings.repeats.sum() == np.isfinite(stored).sum()
    np.testing.assert_allclose(np.nansum(recordings.mean * recordings.repeats), np.nansum(stored))
    np.testing.assert_allclose(recordings.mean[:, 7], np.nanmean(stored[:, 7], axis=1))


def test_work_under_earlier_rules_is_merged_and_says_so(cli, small_file, imgs):
    LONG.to_csv("r.csv", index=False)
    command = "neurons", "r.csv", "--stimuli", imgs, "--weights", small_file, "--no-figures"
    cli(*command, "--shard", "0/1")
    (path,) = saved(Folder("results"), "neurons")
    shard = Shard.load(path)
    del shard.provenance.settings["rules"], shard.notes["recordings"]["descriptions"]
    shard.provenance = dataclasses.replace(shard.provenance, format_version=2)
    shard.save()
    assert "rules: none there" in cli(*command, status=1)
    said = cli("merge", "results", "--no-figures")
    assert "could lie in different folds" in said and "merged by a later release" in said
    assert "rules: none there" in cli(*command, status=1)
