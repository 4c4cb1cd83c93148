"""Fits the Python package viprs for workloads.R, and times the fit alone.

Usage: python fit_viprs.py FOLDER. FOLDER holds `sumstats.tsv`, and `block`: the doubles of one block of LD, which repeats.
It gains `result`: the seconds, and then the effects.
"""
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from magenpy import GWADataLoader, LDMatrix
from scipy import sparse
from viprs import VIPRS


def write_ld(block: np.ndarray, table: pd.DataFrame, path: Path) -> None:
    ld = LDMatrix.from_csr(sparse.block_diag([block] * (len(table) // len(block)), "csr"), str(path), dtype="float32")
    for name, value in {"Chromosome": 1, "Sample size": int(table.N[0]), "LD estimator": "block"}.items():
        ld.set_store_attr(name, value)
    for name, column in {"snps": "SNP", "a1": "A1", "a2": "A2", "bp": "POS"}.items():
        ld.set_metadata(name, np.array(table[column].tolist()))
    ld.set_metadata("maf", np.full(len(table), 0.3))


def main(folder: Path) -> None:
    cells = np.fromfile(folder / "block")
    sumstats = folder / "sumstats.tsv"
    write_ld(cells.reshape(round(len(cells) ** 0.5), -1), pd.read_table(sumstats), folder / "ld")
    data = GWADataLoader(sumstats_files=str(sumstats), ld_store_files=str(folder / "ld"), temp_dir=str(folder))
    model = VIPRS(data, low_memory=False, threads=2)
    start = time.perf_counter()
    model.fit(disable_pbar=True)
    np.concatenate([[time.perf_counter() - start], model.post_mean_beta[1]]).tofile(folder / "result")


main(Path(sys.argv[1]))
