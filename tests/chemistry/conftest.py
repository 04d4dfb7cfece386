from pathlib import Path

import pytest

import crt


@pytest.fixture(scope="session")
def protease():
    """HIV-1 protease: two chains of 99 residues, a drug of 35 atoms named 478, and water."""
    pytest.importorskip("gemmi")
    return crt.read(Path(__file__).parents[2] / "examples" / "data" / "1hpv.pdb.gz")
