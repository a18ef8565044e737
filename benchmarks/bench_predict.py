"""`predict` beside RDKit's descriptors, and its use of several cores."""

import sys
import time
from pathlib import Path

from harness import process, seconds, table
from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem import Descriptors
from samples import esters, odorants
from threadpoolctl import threadpool_limits

from olfnb import predict
from olfnb.core.workers import count_workers
from olfnb.materials.material import from_structure

ROUNDS = 7


def processor_time(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def all_descriptors(mols):
    return [Descriptors.CalcMolDescriptors(mol) for mol in mols]


def one_core(title, rounds):
    """A row of the table, from lists of SMILES that are equally long, one for each round."""
    ours, peer = [], []
    with threadpool_limits(1), rdBase.BlockLogs():
        for smiles in rounds:
            ours.append(processor_time(predict, smiles, n_jobs=1))
            peer.append(processor_time(all_descriptors, list(map(Chem.MolFromSmiles, smiles))))
    count = len(rounds[0])
    each = [f"{1000 * min(times) / count:.2f}" for times in (ours, peer)]
    return [title, count, *each, f"{min(ours) / min(peer):.2f}"]


def dealt(smiles, count=500):
    """Like samples with no molecule in common, so that no round gains from an earlier one."""
    return [smiles[start :: len(smiles) // count][:count] for start in range(ROUNDS)]


def respelled(smiles):
    return [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, randomSeed=1)[0] for text in smiles]


def screening_compounds():
    """The NCI compounds that come with RDKit, as they are written there, less those that `predict` refuses."""
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()
    found = (from_structure(line.split()[0]) for line in lines)
    return [material.input for material in found if material and not material.problem]


def main():
    table(
        "predict on one core",
        ["Molecules", "Count", "`predict`, ms each", "`CalcMolDescriptors`, ms each", "Ratio of times"],
        [
            one_core("common odorants", [odorants()] * ROUNDS),
            one_core("the same, in SMILES that are not canonical", [respelled(odorants())] * ROUNDS),
            one_core("generated esters", dealt(esters(10_000))),
            one_core("NCI compounds, from RDKit's files", dealt(screening_compounds())),
        ],
        "`predict` goes from SMILES to the full table. RDKit starts from parsed molecules and gives only "
        f"its descriptors. Processor time, the best of {ROUNDS} rounds in which the two take turns. In the last "
        "two rows, each round has new molecules.",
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
