"""against_lightgbm.py PROGRAM: LightGBM predicts as PROGRAM does, from PROGRAM's models and from its own."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

FIXTURES = Path(__file__).parent / "fixtures"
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
]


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
        flags = [f"--{name.replace('_', '-')}={str(value).lower()}" for name, value in params.items()]
        command = [program, "train", f"--data={train}", f"--model={model}", f"--num-iterations={ROUNDS}", *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    else:
        lightgbm.train({**params, "verbosity": -1}, lightgbm.Dataset(rows[:, 1:], rows[:, 0]), ROUNDS).save_model(model)
    subprocess.run([program, "predict", f"--data={test}", f"--model={model}", f"--output={output}"], check=True)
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
    command = [program, "train", f"--data={data}", f"--model={model}", f"--num-iterations={ROUNDS}", "--num-leaves=100"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    theirs = lightgbm.train({"num_leaves": 100, "verbosity": -1}, lightgbm.Dataset(x, y), ROUNDS)
    ours = lightgbm.Booster(model_file=model)
    np.testing.assert_allclose(np.asarray(ours.predict(x)), np.asarray(theirs.predict(x)), rtol=0, atol=1e-6)
    print("same trees from the same rows")


def main(program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_training(program, Path(folder))
        for cases, is_ours in ((BOTH_WAYS, True), (BOTH_WAYS + ONLY_THEIRS, False)):
            for data, params in cases:
                check(program, Path(folder), data, params, is_ours)


if __name__ == "__main__":
    main(sys.argv[1])
