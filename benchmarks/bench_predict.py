"""`predict` beside RDKit's descriptors, and its use of several cores."""

import sys

from harness import process, seconds, table
from rdkit import Chem
from rdkit.Chem import Descriptors
from samples import esters, odorants
from threadpoolctl import threadpool_limits

from olfnb import predict
from olfnb.core.workers import count_workers


def one_core(title, smiles):
    mols = [Chem.MolFromSmiles(text) for text in smiles]
    with threadpool_limits(1):
        ours = seconds(lambda: predict(smiles, n_jobs=1))
        # Copies, because RDKit keeps some results on the molecule.
        peer = seconds(lambda: [Descriptors.CalcMolDescriptors(Chem.Mol(mol)) for mol in mols])
    each = [f"{1000 * time / len(smiles):.2f}" for time in (ours, peer)]
    return [title, len(smiles), *each, f"{ours / peer:.2f}"]


def main():
    table(
        "predict on one core",
        ["Molecules", "Count", "`predict`, ms each", "`CalcMolDescriptors`, ms each", "Ratio of times"],
        [one_core("common odorants", odorants()), one_core("generated esters", esters(10_000)[::20])],
        "`predict` goes from SMILES to the full table. RDKit starts from parsed molecules and gives only "
        "its descriptors. Best of three.",
    )
    library, cores = esters(8000), count_workers(-1)
    with threadpool_limits(1):
        serial = seconds(lambda: predict(library, n_jobs=1), repeats=1)
    parallel = seconds(lambda: predict(library), repeats=1)
    start = min(process(sys.executable, "-c", "import olfnb; olfnb.predict('vanillin')")[0] for _ in range(3))
    table(
        "predict on all cores, and from a cold start",
        ["Job", "Seconds", "Speed-up"],
        [
            [f"{len(library):,} esters, 1 core", f"{serial:.1f}", ""],
            [f"{len(library):,} esters, {cores} cores", f"{parallel:.1f}", f"{serial / parallel:.2f}"],
            ["a new Python process that predicts vanillin", f"{start:.2f}", ""],
        ],
        "The time on all cores includes starting the workers.",
    )


if __name__ == "__main__":
    main()
