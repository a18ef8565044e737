"""Conformers and partial charges."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdDepictor, rdMolTransforms

from olfnb.alignment.structures import ShapeOptions
from olfnb.chem.charges import partial_charges
from olfnb.chem.conformers import make_conformers, positions
from olfnb.chem.isomers import choose_isomer
from olfnb.chem.molecules import canonical, flat, to_mol
from olfnb.chem.relaxation import force_field
from olfnb.core.errors import MoleculeError
from olfnb.materials.lookup import look_up

OPEN_STEREO = ["CC(C)C1CCC(C)CC1O", "CC1(C)C2CCC1(C)C(O)C2", "CC(C)=CCCC(C)=CC=O", "C[C@H](O)C=CC(C)CC"]


def conformers(item, count=1, seed=0):
    molecule = look_up(item).or_raise()
    return make_conformers(molecule.mol or molecule.smiles, count, seed)


@given(st.sampled_from([*OPEN_STEREO, "CCCCCCCCCC=O", "COc1cc(C=O)ccc1O"]), st.integers(1, 10**6))
def test_the_spelling_does_not_matter(smiles, seed):
    (respelled,) = Chem.MolToRandomSmilesVect(to_mol(smiles), 1, randomSeed=seed)
    assert choose_isomer(respelled) == choose_isomer(smiles)
    assert np.array_equal(positions(conformers(respelled).mol), positions(conformers(smiles).mol))


@pytest.mark.parametrize("smiles", OPEN_STEREO)
def test_open_stereochemistry_gives_one_named_isomer(smiles):
    isomer = choose_isomer(smiles)
    assert isomer != canonical(smiles) and flat(isomer) == flat(smiles)
    assert to_mol(isomer).HasSubstructMatch(to_mol(smiles), useChirality=True)  # what was given is kept
    for seed in (0, 1):
        mol, note = conformers(smiles, 3, seed)
        assert isomer in note
        assert np.array_equal(positions(mol), positions(conformers(isomer, 3, seed).mol))
        for number in range(3):
            Chem.AssignStereochemistryFrom3D(mol, confId=number)
            assert canonical(Chem.MolToSmiles(Chem.RemoveHs(mol))) == isomer


@pytest.mark.parametrize("seed", [0, 1, 2**31, 2**70])
def test_conformers_differ_for_any_seed_and_extend_a_shorter_list(seed):
    points = positions(conformers("CCCCCCCCCC=O", 5, seed).mol)
    assert len(set(points.var(axis=1).sum(axis=1).round(3))) == 5
    assert np.array_equal(points[:2], positions(conformers("CCCCCCCCCC=O", 2, seed).mol))


@pytest.mark.parametrize(
    "name", ["vanillin", "camphor", "muscone", "Hedione", "geranyl acetate", "C[Se]C", "CB(C)C"]
)
def test_a_conformer_lies_at_a_minimum_of_the_force_field(name):
    field = force_field(mol := conformers(name).mol)
    ours, points = field.CalcEnergy(), positions(mol)
    field.Minimize(2000)
    assert ours - field.CalcEnergy() < 0.3 and np.abs(positions(mol) - points).mean() < 0.15


@pytest.mark.parametrize("seed", range(5))
def test_the_first_conformer_has_flat_rings_and_usual_esters(seed):
    mol = conformers("CC(C)(C)OC(=O)/C=C/c1ccccc1", seed=seed).mol
    for pattern in ("O=CO[#6]", "aaaa"):
        for atoms in mol.GetSubstructMatches(Chem.MolFromSmarts(pattern)):
            assert abs(rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *atoms)) < 10


def test_a_salt_is_embedded_without_its_counter_ion():
    structure = ShapeOptions().build(look_up("CCCC(=O)[O-].[Na+]"))
    assert 11 not in structure.numbers and "salt" in structure.note


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("CC1(C)[C@H]2CC[C@@]1(C)C(=O)C2", "impossible"),
        ("C" * 101, "up to 100"),
        ("CCCCCC=O.CC(O)COCC(C)O", "mixture"),
    ],
)
def test_a_failure_gives_its_reason(smiles, reason):
    with pytest.raises(MoleculeError, match=reason):
        conformers(smiles)


def test_a_drawing_is_embedded_with_a_note():
    drawing = to_mol("CCCCCC=O")
    rdDepictor.Compute2DCoords(drawing)
    built = ShapeOptions().build(look_up(drawing))
    assert "flat" in built.note and np.array_equal(built.positions, positions(conformers("CCCCCC=O").mol))


def test_given_coordinates_are_kept_and_hydrogens_placed():
    whole = conformers("CC(C)CC=O", 3, seed=5).mol
    bare = Chem.RemoveHs(whole)
    mol, note = conformers(bare, 2)
    assert not note and mol.GetNumAtoms() == whole.GetNumAtoms() and bare.GetNumConformers() == 3
    assert np.array_equal(positions(mol)[:, :6], positions(bare)[:2])
    assert np.linalg.norm(positions(mol)[:, 6] - positions(mol)[:, 0], axis=1) == pytest.approx(1.1, abs=0.05)


@pytest.mark.parametrize("method", ["gasteiger", "xtb"])
@pytest.mark.parametrize(
    ("smiles", "total"), [("CC(C)=O", 0), ("C[N+](C)(C)C", 1), ("C[Se]C", 0), ("S", 0), ("C[N+](=O)[O-]", 0)]
)
def test_charges_are_finite_and_sum_to_the_formal_charge(method, smiles, total):
    if method == "xtb":
        pytest.importorskip("tblite")
    charges, note = partial_charges(conformers(smiles, 2).mol, method)
    assert charges.sum(axis=1) == pytest.approx([total, total], abs=1e-4)
    assert bool(note) == (method == "gasteiger" and "Se" in smiles)


def test_xtb_gets_bohr():
    pytest.importorskip("tblite")
    assert partial_charges(conformers("CC(C)=O").mol, "xtb")[0][0, 1] == pytest.approx(0.24, abs=0.02)
