"""Text to molecule: structures, CAS numbers, names, and the bundled table."""

import datetime
import random
from collections import Counter

import pytest
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler, rdDepictor, rdDistGeom

from olfnb.api import resolve as resolve_module
from olfnb.api.resolve import resolve
from olfnb.chem.cas import cas_candidates, is_cas
from olfnb.chem.molecules import (
    MAX_CHARACTERS,
    MAX_HEAVY_ATOMS,
    NotOneMoleculeError,
    canonical,
    flat,
    parse_molecule,
    to_mol,
)
from olfnb.chem.names import Entry, NameTable, bundled_names
from olfnb.chem.spelling import name_key
from olfnb.core.errors import MoleculeError
from olfnb.data.names import fetched_names
from olfnb.data.tables import CORRECTIONS

ENTRIES = bundled_names().entries


def offline(item):
    return parse_molecule(item, bundled_names())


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
    molecule = offline(salt)
    assert molecule.smiles == expected
    assert "salt does not smell like" in molecule.note


@pytest.mark.parametrize("text", ["CCCCCC=O.CC(O)COCC(C)O", "CCO.O", "CC=O.N", "C/C=C/C=O.C/C=C\\C=O"])
def test_several_structures_are_a_mixture(text):
    with pytest.raises(NotOneMoleculeError, match="mixture"):
        offline(text)


@pytest.mark.parametrize(
    "text",
    ["CO 10%", "BBP", "ISO", "CIS", "", " ", None, float("nan"), "*CC=O", "C~C", "CCO\nCCC", "CCOé", "C1CC",
     "CC(C)(C)(C)C", "[Na+].[Cl-]", "InChI=1S/nonsense", "CCO |$;;$|", "7", "Vanillin 10%", "-", "N/A"],
)  # fmt: skip
def test_what_is_no_molecule_is_refused_quietly(text, capfd):
    with pytest.raises(MoleculeError):
        offline(text)
    assert capfd.readouterr().err == ""


def test_limits():
    assert offline("C" * MAX_HEAVY_ATOMS).smiles == "C" * MAX_HEAVY_ATOMS
    for item in [
        "C" * (MAX_HEAVY_ATOMS + 1),
        to_mol("C" * (MAX_HEAVY_ATOMS + 1)),
        "x" * (MAX_CHARACTERS + 1),
    ]:
        with pytest.raises(MoleculeError, match="limit"):
            offline(item)


def test_every_way_of_writing_a_structure_gives_the_same_molecule():
    for entry in random.Random(0).sample(ENTRIES, 150):
        mol = to_mol(entry.smiles)
        shuffled = Chem.MolToRandomSmilesVect(mol, 2, randomSeed=1)
        with_hydrogens = Chem.AddHs(mol)
        items = [*shuffled, mol, with_hydrogens, Chem.MolToInchi(mol)]
        if not mol.HasSubstructMatch(Chem.MolFromSmarts("[r{8-}]=[r{8-}]")):
            items.append(Chem.MolToSmiles(with_hydrogens))  # RDKit can flip a large ring's [H]/C1=C
        for item in items:
            molecule = offline(item)
            assert (molecule.smiles, molecule.name) == (canonical(entry.smiles), entry.name), item


def test_atom_maps_go_and_isotopes_stay():
    assert offline("[CH3:1][CH:2]=O").smiles == "CC=O"
    assert "[2H]" in offline("[2H]C([2H])([2H])C(=O)c1ccccc1").smiles


def test_coordinates_are_kept_only_when_they_are_3d():
    solid = Chem.AddHs(to_mol("CC(C)CC=O"))
    rdDistGeom.EmbedMolecule(solid, randomSeed=1)
    solid.SetProp("_Name", "pose 1")
    kept = offline(solid)
    assert kept.name == "pose 1"
    assert (kept.mol.GetConformer().GetPositions() == solid.GetConformer().GetPositions()).all()

    drawing = to_mol("CC(C)CC=O")
    rdDepictor.Compute2DCoords(drawing)
    for labelled_3d in (False, True):
        drawing.GetConformer().Set3D(labelled_3d)
        assert offline(drawing).mol is None
        assert offline(drawing).drawn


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
    }.items(),
)  # fmt: skip
def test_names_as_people_and_instruments_write_them(name, spellings):
    assert [offline(text).name for text in spellings] == [name] * len(spellings)


@pytest.mark.parametrize(
    "cell",
    ["4940-11-08", "4940-11-08 00:00:00", "4940-11-08T00:00:00", "11/8/4940", "08/11/4940", "8.11.4940",
     "4940/11/8", "08-Nov-4940", "Nov 8, 4940", "8 November 4940", "11/8/4940 12:00:00 AM",
     datetime.datetime(4940, 11, 8), (datetime.date(4940, 11, 8) - datetime.date(1899, 12, 30)).days],
)  # fmt: skip
def test_a_cas_number_that_became_a_date(cell):
    molecule = offline(cell)
    assert molecule.name == "ethyl maltol"
    assert "date" in molecule.note


def test_no_date_gives_the_wrong_molecule():
    tried = 0
    for entry in ENTRIES:
        year, month, day = map(int, entry.cas[0].split("-"))
        if 1 <= month <= 12 and day and (year < 100 or 1900 <= year <= 9999):
            year += 1900 * (year < 100)
            for text in [f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}", f"{day}.{month}.{year}"]:
                tried += 1
                assert entry.cas[0] in cas_candidates(text)[0]
                assert offline(text).name == entry.name
    assert tried > 50


def test_a_date_that_fits_two_known_numbers_is_refused():
    first, second = next(
        numbers for year in range(1930, 2000) if len(numbers := cas_candidates(f"1/6/{year}")[0]) == 2
    )
    table = NameTable([Entry("one", "CCO", cas=(first,)), Entry("other", "CCS", cas=(second,))])
    with pytest.raises(MoleculeError, match="retype"):
        parse_molecule(f"1/6/19{first.split('-')[0][-2:]}", table)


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
        offline(text)


@pytest.mark.parametrize(
    "text",
    ["Bergamot oil", "Rose absolute", "Patchouli", "Lavender EO", "Orange terpenes", "8007-75-8", "Vanilla",
     "Cedarwood Virginia", "Benzoin resinoid", "Cassis base 345B", "Ylang Ylang III"],
)  # fmt: skip
def test_naturals_are_refused_as_such(text):
    with pytest.raises(NotOneMoleculeError, match="natural material or a blend"):
        resolve(text)


def test_unknown_stereochemistry_is_dropped_only_where_nothing_contradicts_it():
    assert "without the name's stereochemistry" in offline("L-.alpha.-Terpineol").note
    for text in ["cis-anethole", "(+)-Ambroxan"]:
        with pytest.raises(MoleculeError):
            offline(text)


def test_a_broken_smiles_is_told_why():
    with pytest.raises(MoleculeError, match="valence"):
        offline("CC(C)(C)(C)C")


def test_solvents_are_known_by_name_and_by_structure():
    assert {offline(text).role for text in ["DPG", "OCC", "MCT oil", "84-66-2"]} == {"solvent"}
    assert offline("linalool").role == "odorant"


def test_a_name_claimed_twice_is_refused_or_loses_its_stereo():
    def claimed(first, second):
        return parse_molecule("x1", NameTable([Entry("X1", first), Entry("x-1", second)]))

    with pytest.raises(MoleculeError, match="could be"):
        claimed("CCO", "CCS")
    geraniol, nerol = resolve("geraniol").smiles, resolve("nerol").smiles
    assert claimed(geraniol, nerol).smiles == flat(nerol)


def test_the_data_sets_are_read_only_as_a_last_resort():
    calls = []
    table = NameTable([], behind=bundled_names(), more=lambda: calls.append(1))
    for text in ["vanillin", "78-70-6", "CCCCCCCCCCCCCCC=O", "Vanillin FCC"]:
        parse_molecule(text, table)
    assert not calls
    with pytest.raises(MoleculeError):
        parse_molecule("4-methylthiazole", table)
    assert calls


def test_without_data_an_unknown_name_is_a_plain_error(tmp_path, monkeypatch):
    monkeypatch.setenv("OLFNB_DATA", str(tmp_path))
    monkeypatch.setattr(resolve_module, "_fetched", [])
    with pytest.raises(MoleculeError, match="not a known name"):
        resolve("4-methylthiazole")
    assert not list(tmp_path.iterdir())


def test_the_bundled_table_is_sound():
    assert len(ENTRIES) >= 700
    assert all(entry.cas and all(map(is_cas, entry.cas)) for entry in ENTRIES)
    assert {entry.role for entry in ENTRIES} == {"odorant", "solvent"}
    assert max(Counter(canonical(entry.smiles) for entry in ENTRIES).values()) == 1
    for entry in ENTRIES:
        for text in (entry.name, *entry.synonyms, *entry.cas):
            assert offline(text).name == entry.name


def test_no_name_hides_a_smiles():
    for smiles in [
        "C",
        "N",
        "O",
        "S",
        "CO",
        "CS",
        "CN",
        "CCO",
        "COC",
        "C=O",
        "O=C=O",
        *(e.smiles for e in ENTRIES),
    ]:
        assert offline(smiles).smiles == canonical(smiles)


def test_stereo_descriptors_in_names_agree_with_the_structures():
    checked = 0
    for entry in ENTRIES:
        mol = to_mol(entry.smiles)
        rdCIPLabeler.AssignCIPLabels(mol)
        labels = sorted(
            part.GetProp("_CIPCode").lower()
            for part in [*mol.GetAtoms(), *mol.GetBonds()]
            if part.HasProp("_CIPCode")
        )
        for name in (entry.name, *entry.synonyms):
            stated = sorted(word for word in name_key(name).split()[:-1] if word in "ezrs")
            if stated and len(stated) == len(labels):
                checked += 1
                assert stated == labels, name
    assert checked > 70


@pytest.mark.data
def test_fetched_names_resolve_and_name_their_source():
    for text in ["4-methylthiazole", "693-95-8", "Thiazole, 4-methyl-"]:
        assert resolve(text).smiles == "Cc1cscn1"
        assert "data set" in resolve(text).note
    assert resolve("80-54-6").smiles == canonical("CC(C=O)Cc1ccc(cc1)C(C)(C)C")  # GoodScents has an isomer


def test_known_mistakes_of_the_data_sets_never_reach_a_user():
    for number, (_, smiles) in CORRECTIONS.items():
        assert flat(offline(number).smiles) == flat(smiles)


# Entries for which a data set gives another structure, and why ours stands.
SETTLED = {
    **dict.fromkeys(
        ["borneol", "isoborneol", "isobornyl acetate", "isomenthone"], "mirror image, or impossible"
    ),
    **dict.fromkeys(
        ["Floralozone", "Habanolide", "isocyclocitral", "Muscenone", "verdyl acetate", "verdyl propionate"],
        "a mixture of isomers; theirs is a minor one, or several",
    ),
    "1,4-dimethoxybenzene": "theirs is dimethyl ether plus hydroquinone",
    **dict.fromkeys(
        ["2-methyl-3-(methylthio)pyrazine", "linalyl isovalerate", "methyl 3-hexenoate"],
        "GoodScents' structure contradicts its own name and CAS number",
    ),
    "2,6-nonadienal": "theirs is ethyl acrylate",
    "3,5,5-trimethylhexyl acetate": "the trade's isononyl is 3,5,5-trimethylhexyl",
    "4-ethylguaiacol": "theirs is the 5-ethyl isomer",
    "6-methylquinoline": "theirs is the 7-methyl isomer",
    "alpha-isomethyl ionone": "the trade's gamma is alpha-iso, not the exocyclic isomer",
    "alpha-santalol": "the natural alcohol is Z",
    "beta-caryophyllene": "theirs is Z, isocaryophyllene",
    "beta-ionone": "theirs is an isomer with a methyl moved",
    "cis-3-hexenyl tiglate": "theirs is the angelate",
    "cyclotene": "theirs is the diketo tautomer",
    "diethyl malonate": "theirs is the dimethyl ester",
    "dihydromyrcenol": "theirs saturates the other double bond of myrcenol",
    "dipropylene glycol": "theirs is made of 1,3-propanediol",
    "ethyl linalool": "theirs has the extra carbon at the other end",
    "Furaneol": "theirs is its acetate",
    "heliotropyl acetone": "theirs is piperonylidene acetone",
    "hydroxycitronellol": "theirs is the unsaturated 8-hydroxy compound",
    "isoamyl butyrate": "theirs is the 2-methylbutyl ester",
    "isoeugenol": "theirs is isopropenyl, not propenyl",
    "jasmine lactone": "the natural lactone is Z",
    "Lilial": "theirs is the 3-arylbutanal",
    "linalool oxide": "the product is the furanoid, not the epoxide",
    "menthanyl acetate": "theirs has the ester reversed",
    "menthofuran": "theirs is the 3,5-dimethyl isomer, which is no menthane",
    "methional": "theirs is a thioaldehyde",
    "ocimene": "theirs is the fully conjugated isomer",
    "Oxane": "the trade name, not IUPAC's word for tetrahydropyran",
    "p-cresyl acetate": "theirs is the anion of tolylacetic acid",
    "terpinyl acetate": "theirs are not esters of alpha-terpineol",
}


def same_compound(ours, theirs):
    """Equal, apart from stereochemistry that only one of the two specifies."""
    a, b = to_mol(ours), to_mol(theirs)
    return flat(ours) == flat(theirs) and (
        a.HasSubstructMatch(b, useChirality=True) or b.HasSubstructMatch(a, useChirality=True)
    )


@pytest.mark.data
def test_the_bundled_table_agrees_with_the_data_sets():
    theirs, table = {}, fetched_names()
    while table:
        for entry in table.entries:
            for key in {*entry.cas, *map(name_key, (entry.name, *entry.synonyms))}:
                theirs.setdefault(key, set()).add(entry.smiles)
        table = table.behind
    verdicts = {
        entry.name: [
            same_compound(entry.smiles, smiles)
            for key in {*entry.cas, *map(name_key, (entry.name, *entry.synonyms))}
            for smiles in theirs.get(key, ())
        ]
        for entry in ENTRIES
    }
    assert sum(map(any, verdicts.values())) > 0.9 * len(ENTRIES)
    assert {name for name, agreed in verdicts.items() if not all(agreed)} == set(SETTLED)
