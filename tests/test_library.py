"""The bundled library: its soundness, its agreement with other sources, and finding naturals in it."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from rdkit.Chem import rdCIPLabeler

from olfnb import read_formula, resolve
from olfnb.chem.molecules import canonical, flat, read_structure, to_mol
from olfnb.data.intensity import MISNAMED
from olfnb.data.tables import read_table, structures
from olfnb.materials.cas import is_cas
from olfnb.materials.datasets import fetched_tables
from olfnb.materials.lookup import look_up
from olfnb.materials.names import bundled_molecules, library_rows, names_of, split_cell
from olfnb.materials.spelling import name_key
from olfnb.materials.systematic import from_systematic_name

MOLECULES, NATURALS = bundled_molecules().rows, library_rows("naturals.csv")
# Rows for which a data set or OPSIN gives another structure, and why ours stands. The reasons are model-written.
with Path(__file__).with_name("settled.csv").open(encoding="utf-8") as file:
    SETTLED = {row["name"] for row in csv.DictReader(line for line in file if not line.startswith("#"))}


def test_the_molecules_are_sound():
    assert len(MOLECULES) >= 1500
    assert {row["use"] for row in MOLECULES} == {
        "perfumery",
        "flavor",
        "both",
        "withdrawn",
        "analyte",
        "background",
        "solvent",
    }
    assert max(Counter(canonical(row["smiles"]) for row in MOLECULES).values()) == 1
    for row in MOLECULES:
        assert all(map(is_cas, split_cell(row["cas"])))
        assert resolve(row["smiles"]).name == row["name"]
        for text in (*names_of(row), *split_cell(row["cas"])):
            assert resolve(text).name == bundled_molecules().find(text).name == row["name"]


def test_no_name_hides_a_smiles():
    assert not [name for row in MOLECULES for name in names_of(row) if read_structure(name) is not None]
    for smiles in ["C", "N", "O", "S", "CO", "CS", "CN", "CCO", "COC", "C=O", "O=C=O"]:
        assert resolve(smiles).smiles == canonical(smiles)


def test_stereo_descriptors_in_names_agree_with_the_structures():
    checked = 0
    for row in MOLECULES:
        mol = to_mol(row["smiles"])
        rdCIPLabeler.AssignCIPLabels(mol)
        labels = sorted(
            part.GetProp("_CIPCode").lower()
            for part in [*mol.GetAtoms(), *mol.GetBonds()]
            if part.HasProp("_CIPCode")
        )
        for name in names_of(row):
            stated = sorted(word for word in name_key(name).split()[:-1] if word in "ezrs")
            if (
                stated and len(stated) == len(labels) and "bergamot" not in name
            ):  # there, trans is of the ring
                checked += 1
                assert stated == labels, name
    assert checked > 70


def same_compound(ours, theirs):
    """Equal, apart from stereochemistry that only one of the two specifies."""
    a, b = to_mol(ours), to_mol(theirs)
    return flat(ours) == flat(theirs) and (
        a.HasSubstructMatch(b, useChirality=True) or b.HasSubstructMatch(a, useChirality=True)
    )


def opsin_verdicts(row):
    found = filter(None, map(from_systematic_name, names_of(row)))
    return [same_compound(row["smiles"], molecule.smiles) for molecule in found if not molecule.problem]


def test_the_molecules_agree_with_opsin():
    verdicts = {row["name"]: opsin_verdicts(row) for row in MOLECULES}
    assert sum(map(any, verdicts.values())) > 0.85 * len(MOLECULES)
    assert {name for name, agreed in verdicts.items() if not all(agreed)} <= SETTLED


@pytest.mark.data
def test_the_molecules_agree_with_the_data_sets():
    def keys(row):
        return {*split_cell(row["cas"]), *map(name_key, names_of(row))}

    theirs = defaultdict(set)
    for row in (row for table in fetched_tables() for row in table.rows):
        for key in keys(row):
            theirs[key].add(row["smiles"])
    verdicts = {
        row["name"]: [same_compound(row["smiles"], smiles) for key in keys(row) for smiles in theirs[key]]
        + opsin_verdicts(row)
        for row in MOLECULES
    }
    assert sum(map(any, verdicts.values())) > 0.97 * len(MOLECULES)
    assert {name for name, agreed in verdicts.items() if not all(agreed)} == SETTLED


@pytest.mark.data
def test_the_rows_dropped_from_wakayama_are_those_that_contradict_the_library():
    names = read_table("wakayama_2019/stimuli.csv").groupby("Stimulus")["Original Name"].first()
    contradicting = {
        cid
        for cid, smiles in structures("wakayama_2019")["smiles"].items()
        if (known := bundled_molecules().find(names[cid]))
        and to_mol(smiles).GetNumAtoms() != to_mol(known.smiles).GetNumAtoms()
    }
    assert contradicting == set(MISNAMED)


def test_the_naturals_are_sound():
    assert sum(row["form"] != "base" for row in NATURALS) >= 200
    for row in NATURALS:
        found = look_up(row["name"])
        assert found.name == row["name"] and "in place of" not in found.note
        listed = sum(float(item.rpartition(" ")[2]) for item in split_cell(row["composition"]))
        assert listed + float(row["odorless"]) <= 100.001
        assert sum(share for _, share in found.contents()) == pytest.approx(1)
        assert all(is_cas(number) and not look_up(number).problem for number in split_cell(row["cas"]))


def test_every_source_finds_a_natural_that_lists_it():
    listed = {row["name"]: {name_key(source) for source in split_cell(row["sources"])} for row in NATURALS}
    for row in NATURALS:
        for source in split_cell(row["sources"]):
            text = source.rstrip("!") if row["form"] == "base" else f"{source.rstrip('!')} {row['form']}"
            found = look_up(text)
            assert found.smiles or name_key(source) in listed.get(found.name, ()), (text, found)


@pytest.mark.parametrize(
    ("name", "spellings"),
    {
        "bergamot oil": ["Bergamot EO", "BERGAMOT ESSENTIAL OIL", "oil of bergamot", "Bergamot e.o. from Acme Oils",
                         "Citrus bergamia", "8007-75-8", "Bergamot (Calabria)"],
        "rose absolute": ["Rose abs.", "Rose Absolute, Turkey", "absolue de rose", "Rosa damascena absolute"],
        "cinnamon leaf oil": ["Cinnamon oil, leaf", "Cinnamon leaves EO", "Cinnamomum zeylanicum leaf oil"],
        "cinnamon bark oil": ["Cinnamon oil Ceylon", "Cinnamon bark"],
        "ginger CO2": ["Ginger CO2 extract", "Ginger root CO₂ select"],
        "cedarwood oil Atlas": ["Atlas cedarwood", "Cedarwood Atlas EO", "Cedrus atlantica wood oil"],
        "Peru balsam": ["Balsam Peru", "Balsam of Peru"],
        "lavender oil": ["Lavender oil (Lavandula angustifolia)", "Lavender, French", "Organic lavender oil"],
    }.items(),
)  # fmt: skip
def test_naturals_are_found_through_their_decorations(name, spellings):
    assert [look_up(text).name for text in spellings] == [name] * len(spellings)


@pytest.mark.parametrize(
    ("text", "name", "lacking"),
    [
        ("Patchouli oil Uganda", "patchouli oil", "uganda"),
        ("Tea tree CO2", "tea tree oil", "co2"),
        ("Lemon oil Amalfi", "lemon oil", "amalfi"),
    ],
)
def test_what_the_library_lacks_falls_back_with_a_note(text, name, lacking):
    formula = read_formula({text: 1})
    assert formula.materials[0].name == name and f"no {lacking!r} kind" in " ".join(formula.notes)


@pytest.mark.parametrize(
    "text",
    ["Rose base 7", "Rose 1234", "Jasmine oil synthetic", "Rose oil substitute", "Sandalwood accord", "Cassis", "Musk oil",
     "Lemon verbena base", "Lemon fragrance oil", "Strawberry oil", "Lavender hydrosol", "Patchouli terpenes", "Lemon oil myrtle tea"],
)  # fmt: skip
def test_what_only_borrows_a_plants_name_is_unknown(text):
    assert look_up(text).problem


def test_a_tincture_is_weak_and_its_stated_strength_counts_once():
    def concentrate(text):
        return 1 - read_formula({text: 1}).solvent

    assert concentrate("Civet tincture") < 0.11 and concentrate("Civet tincture 3%") == pytest.approx(0.03)
    assert concentrate("Cardamom tincture") == pytest.approx(0.1) and concentrate(
        "Cardamom tincture 20%"
    ) == pytest.approx(0.2)
