"""A laboratory's own models: fitted from its tables, saved, and used again. All data here are made up."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.model_selection import KFold, cross_val_score

import olfnb
from olfnb import MixtureModel, OdorClassifier, OdorRegressor, OlfnbError, RatingSpace, fit_model
from olfnb.cli.main import main
from olfnb.core.store import load_arrays, load_scores, save_arrays
from olfnb.files.answers import read_answers
from olfnb.mixtures.metric import bundled_metric
from olfnb.percepts import bundled

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parent / "examples"
PANEL, TRIANGLES = pd.read_csv(EXAMPLES / "panel.csv"), pd.read_csv(EXAMPLES / "triangles.csv")
PAIRS = [(a.split("; "), b.split("; ")) for a, b in TRIANGLES.iloc[:, :2].to_numpy()]
SHARES = TRIANGLES["Correct"] / 24
NEW = pd.DataFrame({"molecule": ["CC(C)CCS", "CC(C)CCOC(C)=O"], "dose": [0, 1]})


def test_estimators_take_names_and_cas_numbers():
    model = OdorRegressor(None).fit(PANEL["Odorant"], PANEL["Liking"])
    assert np.ptp(model.predict(["vanillin", "121-33-5", "COc1cc(C=O)ccc1O"])) < 1e-5
    with pytest.raises(olfnb.MoleculeError, match="vanilin"):
        model.predict(["vanilin"])


@pytest.mark.parametrize("start", [None, "bundled"])
def test_own_descriptors_teach_what_structure_cannot(start):
    dose = np.random.default_rng(0).normal(size=len(PANEL))
    table, folds = PANEL[["Odorant"]].assign(dose=dose), KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(OdorRegressor(start=start), table, dose, cv=folds).mean() > 0.8
    assert cross_val_score(OdorClassifier(start=start), table, dose > 0, cv=folds).mean() > 0.9
    with pytest.raises(OlfnbError, match="needs the columns 'dose'"):
        OdorRegressor(start=start).fit(table, dose).predict(["citral"])


def test_a_start_knows_a_word_that_the_panel_hardly_met():
    few, asked = PANEL[:12], ["diallyl disulfide", "nerol"]
    garlic = pd.Series([0.3, 0, 0.1] * 4, name="Garlic")
    high, low = OdorRegressor(start="bundled").fit(few["Odorant"], garlic).predict(asked)
    assert high > 0.5 > low
    words = OdorClassifier(start="bundled").fit(few["Odorant"], 0 * garlic)
    assert words.predict(asked).tolist() == [1, 0]


def test_a_mixture_model_starts_plain_unless_asked_and_moves_only_its_task():
    plain, started = (MixtureModel(start=start).fit(PAIRS, SHARES, "rating") for start in (None, "bundled"))
    assert MixtureModel().start is None and not np.allclose(
        plain.metric_.weights[0], bundled_metric().weights[0]
    )
    assert np.array_equal(started.metric_.links[0], bundled_metric().links[0])
    assert not np.allclose(started.metric_.links[1], bundled_metric().links[1])


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (OdorRegressor(), PANEL["Liking"]),
        (OdorRegressor(start="bundled"), PANEL[["Liking", "Fruity"]].assign(marine=PANEL["Green"])),
        (OdorClassifier(start="bundled"), PANEL[["Fruity", "Floral"]] > 5),
        (OdorClassifier(1, 0), PANEL["Fruity"] > 5),
    ],
)
def test_a_saved_model_needs_none_of_the_bundled_weights(model, targets, tmp_path, monkeypatch, caplog):
    before = model.fit(PANEL["Odorant"], targets).estimates(["nerol", "CCCCS"])
    model.save(tmp_path / "model.npz")
    bundled.forget()
    monkeypatch.setattr(bundled, "asset", lambda name: tmp_path / "gone")
    again = type(model).load(tmp_path / "model.npz")
    assert np.array_equal(again.estimates(["nerol", "CCCCS"]), before) and not caplog.messages
    assert (
        again.predict(["nerol"]).shape == model.predict(["nerol"]).shape
        and again.get_params() == model.get_params()
    )


def rewrite(path, kind, change, version=1):
    arrays, meta = load_arrays(path, kind=kind)
    change(arrays, meta)
    save_arrays(path, arrays, meta, kind=kind, version=version)


def test_a_saved_mixture_model_is_the_same_or_says_that_it_was_refitted(tmp_path, caplog):
    path, model = tmp_path / "model.npz", MixtureModel(start="bundled").fit(PAIRS, SHARES)
    model.save(path)
    asked = [*PAIRS[:3], ({"linalool": 9, "citral": 1}, {"linalool": 9, "indole": 1})]
    assert (
        np.array_equal(MixtureModel.load(path).predict(asked), model.predict(asked)) and not caplog.messages
    )

    def age(arrays, meta):
        meta["rests on"]["views.npz"] = "older"
        arrays["metric:weights"] = arrays["metric:weights"][:, :3]

    rewrite(path, "mixture model", age)
    np.testing.assert_allclose(MixtureModel.load(path).predict(asked), model.predict(asked), atol=1e-4)
    assert len(caplog.messages) == 1 and "refitted on the 20 pairs" in caplog.text


@pytest.mark.parametrize(
    ("file", "estimator", "method", "given", "expected"),
    [
        ("words", OdorClassifier, "predict_proba", NEW["molecule"], [[0.91895, 0.34005], [0.29908, 0.91864]]),
        ("started_words", OdorClassifier, "predict_proba", NEW, [[0.50014, 0.18035], [0.14631, 0.62243]]),
        ("ratings", OdorRegressor, "predict", NEW, [[3.52369, 1.2977], [1.12833, 5.40624]]),
        ("rating_space", RatingSpace, "transform", [[5, 5, 2]], [[-0.25537, 1.77518]]),
    ],
)
def test_files_of_version_1_give_the_same_answers(file, estimator, method, given, expected, caplog):
    found = getattr(estimator.load(TESTS / f"{file}_v1.npz"), method)(given)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert not caplog.messages


def test_a_mixture_model_of_version_1_opens(caplog):
    found = MixtureModel.load(TESTS / "mixtures_v1.npz").predict(PAIRS[:4])
    np.testing.assert_allclose(
        found, [0.38897, 0.52801, 0.63655, 0.81646], atol=0.1 if "refitted" in caplog.text else 1e-3
    )


def test_a_bad_file_gets_one_line(tmp_path, caplog):
    path = tmp_path / "model.npz"
    faults = {
        "not a saved model, or is damaged": lambda: path.write_bytes(path.read_bytes()[:5000]),
        "upgrade olfnb": lambda: rewrite(path, "rating model", lambda *_: None, version=2),
        "a part of the model is missing": lambda: rewrite(
            path, "rating model", lambda arrays, _: arrays.pop("model:ridge/mean")
        ),
        "is a perceptual space file": lambda: shutil.copy(TESTS / "space_v1.npz", path),
        "no such file": path.unlink,
    }
    for message, damage in faults.items():
        shutil.copy(TESTS / "ratings_v1.npz", path)
        damage()
        for use in (OdorRegressor.load, lambda file: olfnb.predict(NEW, model=file)):
            with pytest.raises(OlfnbError, match=message):
                use(path)
    shutil.copy(TESTS / "ratings_v1.npz", path)
    rewrite(path, "rating model", lambda arrays, _: arrays.update(probe=arrays["probe"] + 1))
    assert OdorRegressor.load(path).names_ == ["sulfurous", "fruity"] and "predictions differ" in caplog.text


def test_predict_adds_a_models_columns_for_single_molecules():
    table = pd.DataFrame({"name": ["nonsense", "CC(C)CCS", "Lavender oil"], "dose": [1, 0, 1]})
    found = olfnb.predict(table, model=TESTS / "ratings_v1.npz", intervals=True)
    direct = OdorRegressor.load(TESTS / "ratings_v1.npz").predict(NEW)[0, 0]
    np.testing.assert_allclose(found["own_sulfurous"], [np.nan, direct, np.nan], rtol=1e-3)
    assert found["own_sulfurous_low"][1] <= direct and "single molecules" in found["note"][2]
    assert olfnb.predict(["nonsense"], model=TESTS / "words_v1.npz")["own_fruity"].isna().all()
    with pytest.raises(OlfnbError, match="lists of molecules"):
        olfnb.compare(["citral"], ["nerol"], model=TESTS / "words_v1.npz")


def test_a_panels_raw_sheet_reads_as_its_means(tmp_path):
    means = PANEL[:12].rename(columns={"Sharp": "Chemical"}).set_index("Odorant") - 5
    raw = pd.concat(
        [(means + shift).assign(Panelist=person) for person, shift in enumerate((-0.5, 0.5), 1)]
    ).reset_index()
    raw.to_csv(tmp_path / "wide.csv", sep=";", decimal=",", index=False)
    long = raw.melt(["Panelist", "Odorant"], var_name="Attribute", value_name="Score")
    for table in (tmp_path / "wide.csv", long):
        fit = fit_model(table)
        assert fit.names == list(means) and fit.left_out.empty
        np.testing.assert_allclose(fit.held.truth, means, atol=1e-9)


def test_noise_is_not_called_a_model():
    fit = fit_model(PANEL[["Odorant"]].assign(liking=np.random.default_rng(0).normal(5, 1, len(PANEL))))
    assert "Do not rely on it" in fit.summary and "beats the" not in fit.summary


def test_rows_that_cannot_be_used_are_reported():
    table = pd.concat([PANEL[:9], PANEL[:1].assign(Odorant="House base 7")])
    assert "1 of 10 rows were left out" in fit_model(table).summary
    with pytest.raises(OlfnbError, match=r"row 10: .*House base 7"):
        fit_model(table, strict=True)


def test_an_empty_cell_of_words_denies_nothing():
    words = pd.read_csv(EXAMPLES / "words.csv")
    words.loc[0, "words"] = None
    fit = fit_model(words)
    assert fit.left_out["input"].tolist() == ["geraniol"] and fit.scores["auroc"][0] > 0.8


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PANEL[:6], {}, "too few"),
        (PANEL.assign(words="rose; green"), {}, "`words=` or `ratings=`"),
        (PANEL.astype(object).replace(6.8, "good"), {}, "row 2, column 'Liking'"),
        (PANEL, {"scale": "1:9"}, "`scale=` has no effect"),
        (TRIANGLES.drop(columns="Trials"), {}, "a count or a percentage"),
        (TRIANGLES.assign(Trials=10), {}, "row 2: 11 is out of range"),
        (TRIANGLES.assign(Protocol="duo-trio"), {}, "duo trio"),
        (TRIANGLES.rename(columns={"Correct": "Similarity"}), {}, "on what scale"),
        (TRIANGLES.rename(columns={"Correct": "Similarity (0-30, 0 = same)"}), {}, "on what scale"),
        (TRIANGLES.replace(";", ",", regex=True), {}, "semicolons"),
    ],
)
def test_what_a_table_leaves_open_is_asked(table, options, message):
    with pytest.raises(OlfnbError, match=message):
        fit_model(table, **options)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"Proportion correct": ["0,5", "0,75"], "n": [24, 24]}, {}),
        ({"Correct": ["50%", "75%"]}, {}),
        ({"Correct": ["12/24", "9/12"]}, {}),
        ({"Right": [6, 9]}, {"trials": 12}),
        ({"Dissimilarity (0-8)": [4, 6]}, {}),
        ({"Rating": [0, -2]}, {"scale": (4, -4)}),
        ({"Said same": [0.5, 0.25]}, {"task": "same-different"}),
    ],
)
def test_answers_come_to_one_scale(table, options):
    assert read_answers(pd.DataFrame(table, dtype=object), **options).values.tolist() == [0.5, 0.75]


def test_each_persons_answers_are_pooled_whichever_side_came_first():
    rows = [
        (*((a, b) if person % 2 else (b, a)), person, "yes" if person < right else "no")
        for a, b, right, _ in TRIANGLES[:8].to_numpy()
        for person in range(24)
    ]
    fit = fit_model(pd.DataFrame(rows, columns=["Sample 1", "Sample 2", "Assessor", "Correct"]))
    np.testing.assert_allclose(fit.held.truth[:, 0], SHARES[:8])


def test_a_map_of_ratings_keeps_their_distances(tmp_path):
    mapped = olfnb.odor_map(EXAMPLES / "panel.csv")
    points = mapped.table.filter(like="dim_")
    np.testing.assert_allclose(pdist(points), pdist(PANEL.iloc[:, 1:]))
    mapped.space.save(tmp_path / "space.npz")
    again = olfnb.odor_map(PANEL.iloc[:3, ::-1], space=tmp_path / "space.npz")
    np.testing.assert_allclose(again.table.filter(like="dim_"), points[:3])
    with pytest.raises(OlfnbError, match="lacks: 'Green'"):
        olfnb.odor_map(PANEL.drop(columns="Green"), space=mapped.space)


def test_the_command_fits_formulas_beside_the_table_and_the_model_is_used(tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main(list(map(str, arguments)))
        return capsys.readouterr().out

    shutil.copy(EXAMPLES / "rose_a.csv", tmp_path)
    others = [f"{name}: 40; citral: 2" for name in PANEL["Odorant"][:9]]
    table, model = tmp_path / "pairs.csv", tmp_path / "model.npz"
    pd.DataFrame({"A": "rose_a.csv", "B": others, "% correct": np.arange(36, 45)}).to_csv(table, index=False)
    assert "mixture model on 9 pairs." in run("fit", table, "-o", model)
    assert "the bundled model" in (tmp_path / "model.fit.html").read_text(encoding="utf-8")
    scores = []
    for option in ([], ["--model", model]):
        run("compare", tmp_path / "rose_a.csv", others[0], "--after", 0, "-o", tmp_path / "out.json", *option)
        scores.append(json.loads((tmp_path / "out.json").read_bytes())["summary"][0]["discriminability"])
    assert scores[1] < scores[0] - 0.1
    assert "sulfurous  fruity" in run("predict", "citral", "--model", TESTS / "words_v1.npz")
    search = ("metamers", "citral; nerol", "--top", 1, "--stock", EXAMPLES / "stock.csv")
    assert run(*search) != run(*search, "--model", model)


def test_the_stored_evidence_is_of_todays_weights():
    for size, tasks in load_scores("own_scores.json")["Dravnieks"].items():
        leads = [
            task["matched"][f"started minus {rival}"]
            for task in tasks.values()
            for rival in ("nothing", "bundled")
        ]
        assert min(low for _, low, _ in leads) > 0, size
