"""against_lightgbm.py PROGRAM: LightGBM predicts as PROGRAM does, from PROGRAM's models and from its own, and
both learn alike."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

FIXTURES = Path(__file__).resolve().parents[2] / "tests/fixtures"
ROUNDS = 10
BOTH_WAYS: list[tuple[str, dict[str, Any]]] = [
    ("digits", {"objective": "multiclass", "num_class": 11}),
    ("digits", {"objective": "multiclassova", "num_class": 10, "sigmoid": 0.7, "max_bin": 15}),
    ("digits", {"objective": "regression", "reg_sqrt": True, "lambda_l1": 2}),
    ("breast_cancer", {"objective": "binary", "is_unbalance": True}),
]
ONLY_THEIRS: list[tuple[str, dict[str, Any]]] = [
    ("digits", {"objective": "poisson", "zero_as_missing": True}),
    ("digits", {"objective": "huber", "use_missing": False}),
    ("breast_cancer", {"objective": "cross_entropy"}),
    ("breast_cancer", {"objective": "cross_entropy_lambda"}),
    ("digits", {"objective": "fair", "reg_sqrt": True}),
]
CATEGORICAL = [4, 5, 6]
GROUP_ROWS = 20
BAGGED = {"bagging_fraction": 0.6, "bagging_freq": 2}
# The labels, the parameters, what else the rows have, and how far the held-out losses may differ. Where gradients take
# few values, many splits tie, and rounding noise chooses among them in LightGBM.
LEARNED: list[tuple[str, dict[str, Any], str, float]] = [
    ("amount", {"objective": "regression"}, "categories", 1e-5),
    ("amount", {"objective": "regression", "max_cat_threshold": 4, "cat_l2": 1, "cat_smooth": 30}, "categories", 1e-5),
    ("amount", {"objective": "regression", "max_cat_to_onehot": 20, "min_data_per_group": 5}, "categories", 1e-5),
    (
        "class",
        {"objective": "multiclass", "num_class": 3, **BAGGED, "feature_fraction": 0.8},
        "categories scores",
        1e-5,
    ),
    ("amount", {"objective": "regression", **BAGGED}, "", 1e-5),
    ("amount", {"objective": "regression", "feature_fraction": 0.3}, "", 1e-5),
    ("amount", {"objective": "regression", "feature_fraction": 0.7, **BAGGED, "seed": 7}, "weights", 1e-5),
    ("amount", {"objective": "regression_l1"}, "", 0.01),
    ("amount", {"objective": "regression_l1", "reg_sqrt": True, **BAGGED}, "weights", 1e-4),
    ("amount", {"objective": "quantile", "alpha": 0.8}, "categories", 0.01),
    ("amount", {"objective": "quantile", "alpha": 0.3}, "weights scores", 1e-4),
    ("amount", {"objective": "huber", "alpha": 2}, "weights", 1e-5),
    ("count", {"objective": "poisson"}, "weights scores", 1e-5),
    ("count", {"objective": "tweedie", "tweedie_variance_power": 1.3}, "categories", 1e-5),
    ("amount", {"objective": "regression", "metric": "r2"}, "weights", 1e-5),
    ("flag", {"objective": "binary", "metric": "average_precision"}, "scores", 1e-4),
    (
        "class",
        {"objective": "multiclass", "num_class": 3, "metric": "auc_mu", "auc_mu_weights": "0,1,5,2,0,1,9,3,0"},
        "scores",
        1e-4,
    ),
    ("grade", {"objective": "lambdarank"}, "groups", 0.01),
    ("grade", {"objective": "lambdarank", "lambdarank_norm": False, "lambdarank_truncation_level": 5}, "groups", 0.01),
]


def run(program: str, *arguments: str, **params: Any) -> str:
    flags = [f"{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in params.items()]
    return subprocess.run([program, *arguments, *flags], check=True, stdout=subprocess.PIPE, text=True).stdout


def with_gaps(name: str, columns: slice, path: Path) -> NDArray[np.float64]:
    """The fixture with some values of `columns` missing, which is also saved to `path`."""
    table = np.loadtxt(FIXTURES / name, delimiter=",", skiprows=1)
    part = table[:, columns]
    part[np.random.default_rng(1).random(part.shape) < 0.1] = np.nan
    np.savetxt(path, table, delimiter=",")
    return table


def check(program: str, folder: Path, data: str, params: dict[str, Any], is_ours: bool) -> None:
    train, test, model, output = (folder / name for name in ("train.csv", "test.csv", "model.txt", "output.csv"))
    rows = with_gaps(f"{data}_train.csv", slice(1, None, 2), train)
    test_rows = with_gaps(f"{data}_test.csv", slice(1, None), test)
    if is_ours:
        run(program, "train", data=train, model=model, num_iterations=ROUNDS, **params)
    else:
        lightgbm.train({**params, "verbosity": -1}, lightgbm.Dataset(rows[:, 1:], rows[:, 0]), ROUNDS).save_model(model)
    run(program, "predict", data=test, model=model, output=output)
    theirs = np.asarray(lightgbm.Booster(model_file=model).predict(test_rows[:, 1:]))
    np.testing.assert_allclose(np.loadtxt(output, delimiter=","), theirs, rtol=0, atol=1e-9, err_msg=str(params))
    print(f"same predictions from {'our' if is_ours else 'their'} model: {params}")


def check_training(program: str, folder: Path) -> None:
    """With continuous labels and large leaves no two splits tie, so both must grow the same trees."""
    random = np.random.default_rng(2)
    x = random.normal(size=(20_000, 6))
    x[:, 1], x[:, 2] = x[:, 1].round(1), x[:, 2].clip(0)
    y = np.sin(2 * x).sum(axis=1) + x[:, 0] * x[:, 3] + random.normal(size=len(x))
    x[x[:, 5] > 1, 4] = np.nan
    data, model = folder / "data.csv", folder / "model.txt"
    np.savetxt(data, np.column_stack([y, x]), delimiter=",")
    run(program, "train", data=data, model=model, num_iterations=ROUNDS, num_leaves=100)
    theirs = lightgbm.train({"num_leaves": 100, "verbosity": -1}, lightgbm.Dataset(x, y), ROUNDS)
    ours = lightgbm.Booster(model_file=model)
    np.testing.assert_allclose(np.asarray(ours.predict(x)), np.asarray(theirs.predict(x)), rtol=0, atol=1e-6)
    for key in ("internal_value", "internal_weight", "leaf_weight"):
        lists = (re.findall(rf"(?m)^{key}=(.*)$", own.model_to_string()) for own in (ours, theirs))
        our_nodes, their_nodes = (np.array(" ".join(lines).split(), dtype=float) for lines in lists)
        np.testing.assert_allclose(our_nodes, their_nodes, rtol=1e-4, atol=1e-6, err_msg=key)
    print("same trees from the same rows")


def generate(seed: int, labels: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Four numbers and three categories: of three values, of twelve with gaps, and of many, some of them rare."""
    random, rows = np.random.default_rng(seed), 8000
    codes = [random.integers(3, size=rows), random.integers(-1, 11, size=rows), 3 * random.geometric(0.06, size=rows)]
    x = np.column_stack([random.normal(size=(rows, 4)).round(3), *codes])
    signal = np.sin(2 * x[:, :3]).sum(axis=1) + x[:, 0] * x[:, 3] + np.sin(x[:, 4:] ** 2).sum(axis=1)
    x[random.random(rows) < 0.05, 5] = np.nan
    amount = signal + random.normal(size=rows)
    y = {
        "amount": amount,
        "count": random.poisson(np.exp(signal / 3)),
        "flag": amount > 1,
        "class": np.digitize(amount, [0, 2]),
        "grade": np.digitize(amount, [1, 2, 3, 4]),
    }
    return x, y[labels].astype(np.float32).astype(np.float64)


def dataset(seed: int, labels: str, extras: str, path: Path) -> lightgbm.Dataset:
    """Generated rows, which are also saved to `path` and the files beside it."""
    (x, y), random = generate(seed, labels), np.random.default_rng(seed + 100)
    weights = random.uniform(0.5, 3, len(y)).round(2) if "weights" in extras and seed == 1 else None
    scores = random.normal(0, 0.2, (len(y), 3) if labels == "class" else len(y)) if "scores" in extras else None
    groups = np.tile([GROUP_ROWS - 15, GROUP_ROWS + 15], len(y) // GROUP_ROWS // 2) if "groups" in extras else None
    cells = x.copy()
    if "categories" in extras and seed == 1:
        # LightGBM merges the code -1 with the empty cells, where our training would keep it apart.
        cells[x[:, 5] < 0, 5] = np.nan
    np.savetxt(path, np.column_stack([y, cells]), delimiter=",", fmt="%.17g")
    for suffix, values in (("weight", weights), ("init", scores), ("query", groups)):
        Path(f"{path}.{suffix}").unlink(missing_ok=True)
        if values is not None:
            np.savetxt(f"{path}.{suffix}", values, delimiter="\t", fmt="%.17g")
    categorical = CATEGORICAL if "categories" in extras else []
    return lightgbm.Dataset(
        x, y, weight=weights, init_score=scores, group=groups, categorical_feature=categorical, free_raw_data=False
    )


def check_learning(program: str, folder: Path, labels: str, params: dict[str, Any], extras: str, slack: float) -> None:
    """Both reach one held-out loss by their own measure, and each predicts as the other from the other's model."""
    train, test, output = (folder / name for name in ("learn.csv", "held_out.csv", "output.csv"))
    our_model, their_model = folder / "ours.txt", folder / "theirs.txt"
    rows, held_out = dataset(1, labels, extras, train), dataset(2, labels, extras, test)
    metric = {"lambdarank": "ndcg", "regression_l1": "l1", "regression": "l2", "multiclass": "multi_logloss"}.get(
        params["objective"], params["objective"]
    )
    metric = params.get("metric", metric)
    theirs = lightgbm.train(
        {**params, "metric": metric, "eval_at": 5, "verbosity": -1},
        rows,
        2 * ROUNDS,
        valid_sets=[held_out.set_reference(rows)],
    )
    theirs.save_model(their_model)
    [their_loss] = theirs.best_score["valid_0"].values()

    flags = {**params, "metric": "ndcg@5" if metric == "ndcg" else metric, "num_iterations": 2 * ROUNDS}
    if "categories" in extras:
        flags["categorical_feature"] = ",".join(map(str, CATEGORICAL))
    our_loss = float(
        re.findall(r"(?m)^valid \S+ (\S+)$", run(program, "train", data=train, valid=test, model=our_model, **flags))[
            -1
        ]
    )
    np.testing.assert_allclose(our_loss, their_loss, rtol=slack, atol=1e-6, err_msg=str(params))

    for suffix in ("weight", "init", "query"):
        Path(f"{test}.{suffix}").unlink(missing_ok=True)
    for model in (our_model, their_model):
        run(program, "predict", data=test, model=model, output=output)
        predicted = np.asarray(lightgbm.Booster(model_file=model).predict(generate(2, labels)[0]))
        np.testing.assert_allclose(np.loadtxt(output, delimiter=","), predicted, rtol=0, atol=1e-9, err_msg=str(params))
    print(f"held-out {metric} {our_loss:.6f}, and theirs {their_loss:.6f}: {params} {extras}")


def check_reuse(program: str, folder: Path) -> None:
    """LightGBM refits, resumes from and explains our model as its own, and we resume from its model as it does."""
    train, our_model, their_model = (folder / name for name in ("learn.csv", "ours.txt", "theirs.txt"))
    params = {"objective": "poisson", "learning_rate": 0.3, "lambda_l2": 3, "num_leaves": 8}
    flags = {**params, "num_iterations": ROUNDS, "categorical_feature": ",".join(map(str, CATEGORICAL))}
    (x, _), (new_x, new_y) = generate(1, "count"), generate(2, "count")

    def train_on(model: lightgbm.Booster | None) -> lightgbm.Booster:
        rows = dataset(1, "count", "categories", train)
        return lightgbm.train({**params, "verbosity": -1}, rows, ROUNDS, init_model=model)

    def assert_alike(first: lightgbm.Booster, second: lightgbm.Booster) -> None:
        np.testing.assert_allclose(np.asarray(first.predict(x)), np.asarray(second.predict(x)), rtol=1e-5)

    train_on(None).save_model(their_model)
    run(program, "train", data=train, model=our_model, **flags)
    ours, theirs = lightgbm.Booster(model_file=our_model), lightgbm.Booster(model_file=their_model)
    np.testing.assert_allclose(ours.feature_importance("gain"), theirs.feature_importance("gain"), rtol=1e-4)
    our_splits, their_splits = (
        re.findall(r"(?m)^Column_\d=\d+$", path.read_text()) for path in (our_model, their_model)
    )
    assert our_splits and our_splits == their_splits
    refitted = (model.refit(new_x, new_y, decay_rate=0, dataset_params={"verbosity": -1}) for model in (ours, theirs))
    assert_alike(*refitted)
    assert_alike(train_on(ours), train_on(theirs))
    run(program, "train", data=train, input_model=their_model, model=our_model, **flags)
    assert_alike(lightgbm.Booster(model_file=our_model), train_on(theirs))
    print("same importances, refits and resumed models")


def check_many_categories(program: str, folder: Path) -> None:
    """Past 255 categories the trees differ, but must be about as good."""
    random = np.random.default_rng(3)
    x = np.column_stack([random.normal(size=60_000), random.integers(1000, size=60_000)])
    y = np.sin(2 * x[:, 0]) + np.sin(x[:, 1] ** 2) + random.normal(size=len(x))
    data, model = folder / "data.csv", folder / "model.txt"
    np.savetxt(data, np.column_stack([y, x])[:50_000], delimiter=",", fmt="%.17g")
    run(program, "train", data=data, model=model, categorical_feature=1)
    rows = lightgbm.Dataset(x[:50_000], y[:50_000], categorical_feature=[1])
    models = lightgbm.Booster(model_file=model), lightgbm.train({"verbosity": -1}, rows, 100)
    ours, theirs = (np.mean((np.asarray(own.predict(x[50_000:])) - y[50_000:]) ** 2) for own in models)
    np.testing.assert_allclose(ours, theirs, rtol=0.02)
    print(f"held-out l2 {ours:.6f}, and theirs {theirs:.6f}: 1,000 categories")


def check_extremes(program: str, folder: Path) -> None:
    """Thresholds past 1e300, and the one that parts all numbers from the missing values, mean the same to LightGBM."""
    data, model, output = (folder / name for name in ("extremes.csv", "model.txt", "output.csv"))
    x, y = np.repeat([1e301, 3e301, np.nan], 30)[:, None], np.repeat([0.0, 1.0, 5.0], 30)
    np.savetxt(data, np.column_stack([y, x]), delimiter=",")
    run(program, "train", data=data, model=model, num_iterations=1, learning_rate=1)
    run(program, "predict", data=data, model=model, output=output)
    for predicted in (np.loadtxt(output), np.asarray(lightgbm.Booster(model_file=model).predict(x))):
        np.testing.assert_allclose(predicted, y, atol=1e-6)
    print("same predictions for huge values")


def main(program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_training(program, Path(folder))
        check_extremes(program, Path(folder))
        check_reuse(program, Path(folder))
        check_many_categories(program, Path(folder))
        for case in LEARNED:
            check_learning(program, Path(folder), *case)
        for cases, is_ours in ((BOTH_WAYS, True), (BOTH_WAYS + ONLY_THEIRS, False)):
            for data, params in cases:
                check(program, Path(folder), data, params, is_ours)


if __name__ == "__main__":
    main(sys.argv[1])
