"""Text to molecule: structures, CAS numbers, names, and the bundled table."""

import datetime
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

import pytest
from rdkit import Chem
from rdkit.Chem import rdDepictor, rdDistGeom

from olfnb.api.resolve import resolve
from olfnb.chem.molecules import (
    MAX_CHARACTERS,
    MAX_HEAVY_ATOMS,
    canonical,
    flat,
    to_mol,
)
from olfnb.core.errors import MoleculeError, OlfnbError
from olfnb.data.tables import CORRECTIONS
from olfnb.materials import datasets, systematic
from olfnb.materials.cas import cas_candidates
from olfnb.materials.lookup import look_up
from olfnb.materials.names import NameTable, bundled_molecules, split_cell

ROWS = bundled_molecules().rows


@pytest.fixture(autouse=True)
def without_the_data_sets(request, tmp_path, monkeypatch):
    if not request.node.get_closest_marker("data"):
        monkeypatch.setenv("OLFNB_DATA", str(tmp_path))
        monkeypatch.setattr(datasets, "_fetched", [])


def table_of(*rows):
    fields = ("name", "smiles", "cas", "synonyms", "use", "note")
    return NameTable([dict(zip_longest(fields, row, fillvalue="")) for row in rows], "a test")


@pytest.mark.parametrize(
    ("salt", "expected"),
    [
        ("CCCC(=O)[O-].[Na+]", "CCCC(=O)O"),
        ("[Ca+2].CCC(=O)[O-].CCC(=O)[O-]", "CCC(=O)O"),
        ("CC(=O)[O-].[Na+].O.O.O", "CC(=O)O"),
        ("CC(=O)[O-].[NH4+]", "CC(=O)O"),
        ("CN(C)C.Cl", "CN(C)C"),
        ("C[NH+](C)C.[Cl-]", "CN(C)C"),
        ("C[S-].[Na+]", "CS"),
    ],
)
def test_counter_ions_are_dropped_with_a_note(salt, expected):
    molecule = resolve(salt)
    assert molecule.smiles == expected
    assert "salt does not smell like" in molecule.note


@pytest.mark.parametrize("text", ["CCCCCC=O.CC(O)COCC(C)O", "CCO.O", "CC=O.N", "C/C=C/C=O.C/C=C\\C=O"])
def test_several_structures_are_a_mixture(text):
    with pytest.raises(MoleculeError, match="mixture"):
        resolve(text)


@pytest.mark.parametrize(
    "text",
    ["CO 10%", "BBP", "ISO", "CIS", "", " ", None, float("nan"), "*CC=O", "C~C", "CCO\nCCC", "CCOé", "C1CC",
     "CC(C)(C)(C)C", "[Na+].[Cl-]", "InChI=1S/nonsense", "CCO |$;;$|", "7", "Vanillin 10%", "-", "N/A"],
)  # fmt: skip
def test_what_is_no_molecule_is_refused_quietly(text, capfd):
    with pytest.raises(MoleculeError):
        resolve(text)
    assert capfd.readouterr().err == ""


def test_limits():
    assert resolve("C" * MAX_HEAVY_ATOMS).smiles == "C" * MAX_HEAVY_ATOMS
    for item in [
        "C" * (MAX_HEAVY_ATOMS + 1),
        to_mol("C" * (MAX_HEAVY_ATOMS + 1)),
        "x" * (MAX_CHARACTERS + 1),
    ]:
        with pytest.raises(MoleculeError, match="limit"):
            resolve(item)


def test_every_way_of_writing_a_structure_gives_the_same_molecule():
    for entry in random.Random(0).sample(bundled_molecules().materials("both", "perfumery", "flavor"), 150):
        mol = to_mol(entry.smiles)
        shuffled = Chem.MolToRandomSmilesVect(mol, 2, randomSeed=1)
        with_hydrogens = Chem.AddHs(mol)
        items = [*shuffled, mol, with_hydrogens, Chem.MolToInchi(mol)]
        if not mol.HasSubstructMatch(Chem.MolFromSmarts("[r{8-}]=[r{8-}]")):
            items.append(Chem.MolToSmiles(with_hydrogens))  # RDKit can flip a large ring's [H]/C1=C
        for item in items:
            molecule = resolve(item)
            assert (molecule.smiles, molecule.name) == (canonical(entry.smiles), entry.name), item


def test_atom_maps_go_and_isotopes_stay():
    assert resolve("[CH3:1][CH:2]=O").smiles == "CC=O"
    assert "[2H]" in resolve("[2H]C([2H])([2H])C(=O)c1ccccc1").smiles


def test_coordinates_are_kept_only_when_they_are_3d():
    solid = Chem.AddHs(to_mol("CC(C)CC=O"))
    rdDistGeom.EmbedMolecule(solid, randomSeed=1)
    solid.SetProp("_Name", "pose 1")
    kept = resolve(solid)
    assert kept.name == "pose 1"
    assert (kept.mol.GetConformer().GetPositions() == solid.GetConformer().GetPositions()).all()

    drawing = to_mol("CC(C)CC=O")
    rdDepictor.Compute2DCoords(drawing)
    for labelled_3d in (False, True):
        drawing.GetConformer().Set3D(labelled_3d)
        assert resolve(drawing).mol is None
        assert resolve(drawing).drawn


@pytest.mark.parametrize(
    ("name", "spellings"),
    {
        "cis-3-hexenol": ["CIS 3 HEXENOL", "(Z)-Hex-3-en-1-ol", "3-Hexen-1-ol, (Z)-", "leaf alcohol", "Hexenol cis-3"],
        "linalool": ["000078-70-6", "CAS 78-70-6", "78–70–6", "(±)-Linalool", "1,6-Octadien-3-ol, 3,7-dimethyl-",
                     "Linalool synthetic", "\ufeffLinalool\xa0", "LINALOOL $$ Linalol"],
        "alpha-pinene": [".alpha.-Pinene", "α-Pinene", "Pinene, alpha-", "a-pinene", "Pinene <alpha->"],
        "gamma-undecalactone": ["Aldehyde C-14", "ALDEHYDE C14", "C14 aldehyde", "Aldehyde C-14 (so-called)",
                                "γ-Undecalactone", "Undecalactone gamma", "2(3H)-Furanone, 5-heptyldihydro-"],
        "delta-decalactone": ["δ-decalactone", "d-Decalactone", ".delta.-Decalactone"],
        "Hedione": ["hedione®", "Hedione (Firmenich)", "Hedione (methyl dihydrojasmonate)"],
        "Iso E Super": ["ISO-E-SUPER", "Iso E Super™"],
        "Ambroxan": ["ambroxan", "Ambrofix"],
        "Lilial": ["lilial", "80-54-6"],
        "isoamyl acetate": ["1-Butanol, 3-methyl-, acetate", "iso-amyl acetate", "3-methylbutyl acetate"],
        "ethyl 2-methylbutyrate": ["Butanoic acid, 2-methyl-, ethyl ester"],
        "phenethyl acetate": ["Acetic acid, 2-phenylethyl ester", "Phenyl ethyl acetate"],
        "(E,Z)-2,6-nonadienal": ["2,6-Nonadienal, (E,Z)-", "(2E,6Z)-nona-2,6-dienal", "trans-2-cis-6-Nonadienal",
                                 "trans,cis-2,6-nonadienal"],
        "(R)-limonene": ["D-Limonene", "(+)-limonene"],
        "dimethyl disulfide": ["Disulfide, dimethyl", "dimethyl disulphide"],
        "ethyl maltol": ["4940-11-8"],
        "anisaldehyde": ["ALD ANISIC", "Aldéhyde anisique", "Anisic Ald."],
        "amyl salicylate": ["Amyl Sal", "Salicylate d'amyle", "AMYL SALICYLATE FCC GIV"],
        "cis-3-hexenyl acetate": ["HEXENYL-3-CIS ACETATE", "Hexenyl cis 3 acet.", "(3Z)-Hexenyl acetate"],
        "citronellol": ["Citronellol 950", "CITRONELLOL AJ 4471", "Citronellol (old stock)", "Citronellol from Acme"],
    }.items(),
)  # fmt: skip
def test_names_as_people_and_instruments_write_them(name, spellings):
    assert [resolve(text).name for text in spellings] == [name] * len(spellings)


@pytest.mark.parametrize(
    "cell",
    ["4940-11-08", "4940-11-08 00:00:00", "4940-11-08T00:00:00", "11/8/4940", "08/11/4940", "8.11.4940",
     "4940/11/8", "08-Nov-4940", "Nov 8, 4940", "8 November 4940", "11/8/4940 12:00:00 AM",
     datetime.datetime(4940, 11, 8), (datetime.date(4940, 11, 8) - datetime.date(1899, 12, 30)).days],
)  # fmt: skip
def test_a_cas_number_that_became_a_date(cell):
    molecule = resolve(cell)
    assert molecule.name == "ethyl maltol"
    assert "date" in molecule.note


def test_no_date_gives_the_wrong_molecule():
    tried = 0
    for name, number in [(row["name"], number) for row in ROWS for number in split_cell(row["cas"])]:
        year, month, day = map(int, number.split("-"))
        if 1 <= month <= 12 and day and (year < 100 or 1900 <= year <= 9999):
            year += 1900 * (year < 100)
            for text in [f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}", f"{day}.{month}.{year}"]:
                tried += 1
                assert number in cas_candidates(text)[0]
                assert look_up(text).name == name or "retype" in look_up(text).problem
    assert tried > 50


def test_a_date_that_fits_two_known_numbers_is_refused():
    first, second = next(
        numbers for year in range(1930, 2000) if len(numbers := cas_candidates(f"1/6/{year}")[0]) == 2
    )
    table = table_of(("one", "CCO", first), ("other", "CCS", second))
    assert "retype" in table.find(f"1/6/19{first.split('-')[0][-2:]}").problem


def test_a_wrong_check_digit_is_refused():
    with pytest.raises(MoleculeError, match="check digit"):
        resolve("78-70-5")


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("vanilin", "vanillin"),
        ("Hedion", "Hedione"),
        ("Aldehyde C-12", "aldehyde C-12 MNA"),
        ("rose oxid", "rose oxide"),
    ],
)
def test_near_names_are_suggested_and_never_taken(text, suggestion):
    with pytest.raises(MoleculeError, match=f"did you mean .*{suggestion}"):
        resolve(text)


@pytest.mark.parametrize(
    "text",
    ["Bergamot oil", "Rose absolute", "Patchouli", "Lavender EO", "Orange terpenes", "8007-75-8", "Vanilla extract",
     "Cedarwood Virginia", "Benzoin resinoid", "Cassis base 345B", "Ylang Ylang III"],
)  # fmt: skip
def test_a_natural_is_not_one_molecule(text):
    with pytest.raises(MoleculeError, match="natural material or a blend"):
        resolve(text)


def test_unknown_stereochemistry_is_dropped_only_where_nothing_contradicts_it():
    assert "without the name's stereochemistry" in resolve("(-)-Cashmeran").note
    for text in ["(+)-Ambroxan", "(+)-Ambrofix"]:
        with pytest.raises(MoleculeError):
            resolve(text)


@pytest.mark.parametrize(
    "text",
    ["Lyral replacer", "Lilial (substitute)", "Vanillin PGA", "Linalool (oxide)", "Galaxolide BB", "Coumarin (10 in DPG)",
     "Hedione (linalool)", "Indole base 12", "Citral (Schiff base with methyl anthranilate)", "Menthol TMS", "Linalool (oxidized)", "Citral (10)", "Linalool 40"],
)  # fmt: skip
def test_words_that_change_the_material_are_never_dropped(text):
    found = look_up(text)
    assert found.problem or found.smiles != look_up(text.split()[0]).smiles


def test_an_index_names_stereochemistry_is_no_obstacle():
    found = resolve(
        "Cyclohexane, 1-ethenyl-1-methyl-2,4-bis(1-methylethenyl)-, [1S-(1.alpha.,2.beta.,4.beta.)]-"
    )
    assert flat(found.smiles) == flat(resolve("beta-elemene").smiles)


def test_a_broken_smiles_is_told_why():
    with pytest.raises(MoleculeError, match="valence"):
        resolve("CC(C)(C)(C)C")


def test_solvents_are_known_by_name_and_by_structure():
    assert {resolve(text).role for text in ["DPG", "OCC", "MCT oil", "84-66-2"]} == {"solvent"}
    assert resolve("linalool").role == "odorant"


def test_a_name_claimed_twice_is_refused_or_loses_its_stereo():
    assert "could be" in table_of(("X1", "CCO"), ("x-1", "CCS")).find("x 1").problem
    geraniol, nerol = resolve("geraniol").smiles, resolve("nerol").smiles
    assert table_of(("X1", geraniol), ("x-1", nerol)).find("x 1").smiles == flat(nerol)


@pytest.mark.parametrize(
    ("text", "smiles"),
    [
        ("Pentanoic acid, 4-methyl-, butyl ester", "CCCCOC(=O)CCC(C)C"),
        ("4-Nonen-2-one, 7-methyl-, (E)-", "CCC(C)C/C=C/CC(C)=O"),
        ("Cyclohexane, 1-ethyl-3-propyl-", "CCCC1CCCC(CC)C1"),
        ("3-ETHYL-5-PROPYLPYRIDINE", "CCCc1cncc(CC)c1"),
        ("Benzenebutanol, .alpha.-ethyl-", "CCC(O)CCCc1ccccc1"),
        ("5-propylnonan-2-ol $$ Nonan-2-ol, 5-propyl-", "CCCCC(CCC)CCC(C)O"),
        ("sodium butyrate", "CCCC(=O)O"),
    ],
)
def test_systematic_names_are_read(text, smiles):
    assert resolve(text).smiles == canonical(smiles)


@pytest.mark.parametrize("text", ["dimethylnonanol", "Decane, trimethyl-", "methyltridecenal"])
def test_a_systematic_name_without_locants_is_refused(text):
    with pytest.raises(MoleculeError, match="ambiguous"):
        resolve(text)


def test_slow_sources_are_asked_last_and_opsin_starts_once(monkeypatch):
    started, read, real = [], [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *args, **kwargs: started.append(1) or real(*args, **kwargs)
    )
    monkeypatch.setattr(datasets, "_pubchem_entries", lambda: read.append(1))
    systematic._opsin.cache_clear()
    for text in ["vanillin", "78-70-6", "CCCCCCCCCCCCCCC=O", "Vanillin FCC", "Rose otto", "Rose base 7"]:
        look_up(text)
    assert not started
    read.clear()
    names = [f"{place}-propyltricosan-2-ol" for place in range(3, 20)]
    with ThreadPoolExecutor(4) as threads:
        found = [molecule.smiles for molecule in threads.map(resolve, names)]
    assert found == [
        canonical(f"CC(O){'C' * (place - 3)}C(CCC){'C' * (23 - place)}") for place in range(3, 20)
    ]
    assert len(started) == 1 and not read


def test_opsin_is_started_again_after_it_died():
    resolve("3-butyltetracosan-2-ol")
    systematic._opsin(os.getpid()).kill()
    with pytest.raises(OlfnbError, match="OPSIN"):
        resolve("4-butyltetracosan-2-ol")
    assert resolve("4-butyltetracosan-2-ol").origin == "OPSIN"


@pytest.mark.data
def test_fetched_names_resolve_and_name_their_source():
    known = {number for row in ROWS for number in split_cell(row["cas"])}
    row = next(
        row
        for table in datasets.fetched_tables()
        for row in table.rows
        if row["cas"] and row["cas"] not in known
    )
    assert "data set" in resolve(row["cas"]).note
    assert resolve("80-54-6").smiles == canonical("CC(C=O)Cc1ccc(cc1)C(C)(C)C")  # GoodScents has an isomer


def test_known_mistakes_of_the_data_sets_never_reach_a_user():
    for number, (_, smiles) in CORRECTIONS.items():
        assert flat(resolve(number).smiles) == flat(smiles)
