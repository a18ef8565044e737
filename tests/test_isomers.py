"""The stereoisomer that stands for an open SMILES."""

import pytest
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler

from olfnb.chem import isomers
from olfnb.chem.conformers import make_conformers
from olfnb.chem.isomers import choose_isomer
from olfnb.chem.molecules import canonical, to_mol

RINGS = {
    "borneol": "CC1(C)C2CCC1(C)C(O)C2",
    "pinene": "CC1=CCC2CC1C2(C)C",
    "carene": "CC1=CCC2C(C1)C2(C)C",
    "thujone": "CC1C2CC2(CC1=O)C(C)C",
    "cedrol": "CC1CCC2C13CCC(C(C3)C2(C)C)(C)O",
    "patchoulol": "CC1CCC2(C(C3CCC2(C1C3)C)(C)C)O",
    "longifolene": "CC1(CCCC2(C3C1C(C2=C)CC3)C)C",
    "caryophyllene": "CC1=CCCC(=C)C2CC(C2CC1)(C)C",
    "tropine": "CN1C2CCC1CC(C2)O",
    "methyladamantanol": "CC1C2CC3CC1CC(O)(C3)C2",
    "methylcyclohexanol": "CC1CCC(O)CC1",
    "cyclooctenol": "OC1CCCC=CCC1",
}


def labels(smiles):
    mol = to_mol(choose_isomer(smiles))
    rdCIPLabeler.AssignCIPLabels(mol)
    parts = [*mol.GetAtoms(), *mol.GetBonds()]
    return "".join(part.GetProp("_CIPCode") for part in parts if part.HasProp("_CIPCode"))


@pytest.mark.parametrize(
    ("smiles", "expected"),
    [
        ("CC(C)C1CCC(C)CC1O", "RRR"),
        ("CC1=CCC(CC1)C(C)=C", "R"),
        ("CC(=O)C=CC1C(C)=CCCC1(C)C", "RE"),
        ("CC(Cl)=C(Br)CO", "E"),
        ("CCS(C)=O", "R"),
        ("CC(C)C(C)=NO", "E"),
        ("O=C1CCCCCCCC=CCCCCCCC1", "Z"),
    ],
)
def test_free_centers_are_r_chains_e_and_rings_cis(smiles, expected):
    assert labels(smiles) == expected


@pytest.mark.parametrize("smiles", RINGS.values(), ids=list(RINGS))
def test_the_isomer_can_exist_and_does_not_rest_on_rdkits_order_of_atoms(smiles, monkeypatch):
    isomer = choose_isomer(smiles)
    assert isomer != canonical(smiles) and make_conformers(isomer).note == ""
    monkeypatch.setattr(isomers, "canonical", str)  # as if RDKit spelled it in other ways
    spellings = Chem.MolToRandomSmilesVect(to_mol(smiles), 10, randomSeed=1)
    assert {canonical(choose_isomer(spelling)) for spelling in spellings} == {isomer}


@pytest.mark.parametrize("name", ["borneol", "pinene", "carene", "cedrol", "patchoulol", "longifolene"])
def test_any_one_given_center_is_kept_and_the_others_fit_it(name):
    for atom, _ in Chem.FindMolChiralCenters(to_mol(RINGS[name]), includeUnassigned=True):
        for tag in (Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW):
            given = to_mol(RINGS[name])
            given.GetAtomWithIdx(atom).SetChiralTag(tag)
            built = make_conformers(canonical(Chem.MolToSmiles(given))).mol
            assert Chem.RemoveHs(built).HasSubstructMatch(given, useChirality=True)
