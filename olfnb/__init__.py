"""Predict how molecules smell, and how well people tell odor mixtures apart."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name loads its module on first use, so `import olfnb` is instant.
_HOMES = {
    "AlignmentSpace": "api.alignment_space",
    "DataError": "core.errors",
    "Formula": "mixtures.formula",
    "Intensities": "mixtures.formula",
    "Material": "materials.material",
    "MixtureModel": "mixtures.model",
    "MoleculeError": "core.errors",
    "OdorClassifier": "percepts.estimators",
    "OdorRegressor": "percepts.estimators",
    "OlfnbError": "core.errors",
    "PerceptualSpace": "space.model",
    "ShapeLibrary": "alignment.library",
    "RatingSpace": "space.ratings",
    "Source": "files.tables",
    "align": "api.align",
    "best_matches": "api.align",
    "compare": "api.compare",
    "compare_lots": "api.lots",
    "find_metamers": "api.metamers",
    "find_odorants": "api.find",
    "find_words": "space.prose",
    "fit_model": "api.fit",
    "nearest_odorants": "api.nearest",
    "odor_map": "api.space",
    "omissions": "api.omissions",
    "plan_test": "api.plan",
    "predict": "api.predict",
    "predict_chunks": "api.predict",
    "predict_curves": "mixtures.intensity",
    "read_formula": "mixtures.weighing",
    "resolve": "api.resolve",
    "score_descriptors": "api.descriptors",
    "similarity_matrix": "api.similarity",
    "translate_ratings": "percepts.words",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:  # the same names, for editors and type checkers
    from .alignment.library import ShapeLibrary as ShapeLibrary
    from .api.align import align as align
    from .api.align import best_matches as best_matches
    from .api.alignment_space import AlignmentSpace as AlignmentSpace
    from .api.compare import compare as compare
    from .api.descriptors import score_descriptors as score_descriptors
    from .api.fit import fit_model as fit_model
    from .api.find import find_odorants as find_odorants
    from .api.lots import compare_lots as compare_lots
    from .api.metamers import find_metamers as find_metamers
    from .api.nearest import nearest_odorants as nearest_odorants
    from .api.omissions import omissions as omissions
    from .api.plan import plan_test as plan_test
    from .api.predict import predict as predict
    from .api.predict import predict_chunks as predict_chunks
    from .api.resolve import resolve as resolve
    from .api.similarity import similarity_matrix as similarity_matrix
    from .api.space import odor_map as odor_map
    from .core.errors import DataError as DataError
    from .core.errors import MoleculeError as MoleculeError
    from .core.errors import OlfnbError as OlfnbError
    from .files.tables import Source as Source
    from .materials.material import Material as Material
    from .mixtures.formula import Formula as Formula
    from .mixtures.formula import Intensities as Intensities
    from .mixtures.intensity import predict_curves as predict_curves
    from .mixtures.model import MixtureModel as MixtureModel
    from .mixtures.weighing import read_formula as read_formula
    from .percepts.estimators import OdorClassifier as OdorClassifier
    from .percepts.estimators import OdorRegressor as OdorRegressor
    from .percepts.words import translate_ratings as translate_ratings
    from .space.model import PerceptualSpace as PerceptualSpace
    from .space.prose import find_words as find_words
    from .space.ratings import RatingSpace as RatingSpace


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'olfnb' has no attribute {name!r}")
    return getattr(import_module(f"olfnb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
