"""The estimators score the targets that were recorded."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

from olfnb import OdorClassifier, OdorRegressor

SMILES = ["C" * size + end for size in range(2, 12) for end in ("S", "O", "OC(C)=O")]
RATINGS = np.column_stack([[80.0, 40, 55] * 10, np.arange(30)])
KNOWN = np.arange(30) % 4 > 0


def test_the_regressor_scores_each_column_on_its_recorded_ratings():
    gaps = RATINGS.copy()
    gaps[~KNOWN, 0] = np.nan
    assert (
        cross_val_score(OdorRegressor(), SMILES, gaps, cv=KFold(3, shuffle=True, random_state=0)).min() > 0.5
    )
    model = OdorRegressor().fit(SMILES[:14], gaps[:14])
    found, weights = model.predict(SMILES), np.arange(30)
    first, second = r2_score(RATINGS[KNOWN, 0], found[KNOWN, 0]), r2_score(RATINGS[:, 1], found[:, 1])
    assert model.score(SMILES, pd.DataFrame(gaps, dtype="Float64")) == pytest.approx((first + second) / 2)
    assert model.score(SMILES, RATINGS, weights) == pytest.approx(
        r2_score(RATINGS, found, sample_weight=weights)
    )
    gaps[:, 0] = np.nan
    assert model.score(SMILES, gaps) == pytest.approx(second)


def test_the_classifier_scores_the_recorded_labels():
    labels = pd.DataFrame({"sulfurous": [1, 0, 0] * 10, "long": [0] * 15 + [1] * 15}, dtype="Int64")
    labels[~KNOWN] = pd.NA
    model = OdorClassifier(1, 0).fit(SMILES, labels)
    expected = roc_auc_score(labels[KNOWN].astype(int), model.predict_proba(SMILES)[KNOWN])
    assert model.score(SMILES, labels) == pytest.approx(expected)
