"""The chemical elements: symbols, colours and radii, indexed by atomic number.

The values are those that ASE tabulates in ``ase.data``, from these sources:

- colours: Jmol's scheme, http://jmol.sourceforge.net/jscolors/, but for hydrogen, which is
  light grey so that it stands out from a white page
- covalent radii: Cordero et al., Dalton Trans. 2008, 2832, doi:10.1039/B801115J
- van der Waals radii: Alvarez, Dalton Trans. 2013, 42, 8617, doi:10.1039/C3DT50599E

Where they give nothing, a radius is 2 ångströms and the colour pink. Number 0, ``X``, is a dummy.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Symbol, sRGB colour, covalent radius and van der Waals radius in ångströms.
_TABLE = """
X  ff1493 0.00 1.00    H  dcdcdc 0.31 1.20    He d9ffff 0.28 1.43    Li cc80ff 1.28 2.12
Be c2ff00 0.96 1.98    B  ffb5b5 0.84 1.91    C  909090 0.76 1.77    N  3050f8 0.71 1.66
O  ff0d0d 0.66 1.50    F  90e050 0.57 1.46    Ne b3e3f5 0.58 1.58    Na ab5cf2 1.66 2.50
Mg 8aff00 1.41 2.51    Al bfa6a6 1.21 2.25    Si f0c8a0 1.11 2.19    P  ff8000 1.07 1.90
S  ffff30 1.05 1.89    Cl 1ff01f 1.02 1.82    Ar 80d1e3 1.06 1.83    K  8f40d4 2.03 2.73
Ca 3dff00 1.76 2.62    Sc e6e6e6 1.70 2.58    Ti bfc2c7 1.60 2.46    V  a6a6ab 1.53 2.42
Cr 8a99c7 1.39 2.45    Mn 9c7ac7 1.39 2.45    Fe e06633 1.32 2.44    Co f090a0 1.26 2.40
Ni 50d050 1.24 2.40    Cu c88033 1.32 2.38    Zn 7d80b0 1.22 2.39    Ga c28f8f 1.22 2.32
Ge 668f8f 1.20 2.29    As bd80e3 1.19 1.88    Se ffa100 1.20 1.82    Br a62929 1.20 1.86
Kr 5cb8d1 1.16 2.25    Rb 702eb0 2.20 3.21    Sr 00ff00 1.95 2.84    Y  94ffff 1.90 2.75
Zr 94e0e0 1.75 2.52    Nb 73c2c9 1.64 2.56    Mo 54b5b5 1.54 2.45    Tc 3b9e9e 1.47 2.44
Ru 248f8f 1.46 2.46    Rh 0a7d8c 1.42 2.44    Pd 006985 1.39 2.15    Ag c0c0c0 1.45 2.53
Cd ffd98f 1.44 2.49    In a67573 1.42 2.43    Sn 668080 1.39 2.42    Sb 9e63b5 1.39 2.47
Te d47a00 1.38 1.99    I  940094 1.39 2.04    Xe 429eb0 1.40 2.06    Cs 57178f 2.44 3.48
Ba 00c900 2.15 3.03    La 70d4ff 2.07 2.98    Ce ffffc7 2.04 2.88    Pr d9ffc7 2.03 2.92
Nd c7ffc7 2.01 2.95    Pm a3ffc7 1.99 2.00    Sm 8fffc7 1.98 2.90    Eu 61ffc7 1.98 2.87
Gd 45ffc7 1.96 2.83    Tb 30ffc7 1.94 2.79    Dy 1fffc7 1.92 2.87    Ho 00ff9c 1.92 2.81
Er 00e675 1.89 2.83    Tm 00d452 1.90 2.79    Yb 00bf38 1.87 2.80    Lu 00ab24 1.87 2.74
Hf 4dc2ff 1.75 2.63    Ta 4da6ff 1.70 2.53    W  2194d6 1.62 2.57    Re 267dab 1.51 2.49
Os 266696 1.44 2.48    Ir 175487 1.41 2.41    Pt d0d0e0 1.36 2.29    Au ffd123 1.36 2.32
Hg b8b8d0 1.32 2.45    Tl a6544d 1.45 2.47    Pb 575961 1.46 2.60    Bi 9e4fb5 1.48 2.54
Po ab5c00 1.40 2.00    At 754f45 1.50 2.00    Rn 428296 1.50 2.00    Fr 420066 2.60 2.00
Ra 007d00 2.21 2.00    Ac 70abfa 2.15 2.80    Th 00baff 2.06 2.93    Pa 00a1ff 2.00 2.88
U  008fff 1.96 2.71    Np 0080ff 1.90 2.82    Pu 006bff 1.87 2.81    Am 545cf2 1.80 2.83
Cm 785ce3 1.69 3.05    Bk 8a4fe3 2.00 3.40    Cf a136d4 2.00 3.05    Es b31fd4 2.00 2.70
Fm b31fba 2.00 2.00    Md b30da6 2.00 2.00    No bd0d87 2.00 2.00    Lr c70066 2.00 2.00
Rf cc0059 2.00 2.00    Db d1004f 2.00 2.00    Sg d90045 2.00 2.00    Bh e00038 2.00 2.00
Hs e6002e 2.00 2.00    Mt eb0026 2.00 2.00    Ds ff1493 2.00 2.00    Rg ff1493 2.00 2.00
Cn ff1493 2.00 2.00    Nh ff1493 2.00 2.00    Fl ff1493 2.00 2.00    Mc ff1493 2.00 2.00
Lv ff1493 2.00 2.00    Ts ff1493 2.00 2.00    Og ff1493 2.00 2.00
"""
_CELLS = _TABLE.split()

SYMBOLS = tuple(_CELLS[0::4])
COLORS = np.frombuffer(bytes.fromhex("".join(_CELLS[1::4])), np.uint8).reshape(-1, 3)
COVALENT_RADII = np.array(_CELLS[2::4], np.float64)
VAN_DER_WAALS_RADII = np.array(_CELLS[3::4], np.float64)

UNKNOWN = -1

_NUMBER_OF_NAME = {
    **{symbol.upper(): number for number, symbol in enumerate(SYMBOLS)},
    **{str(number): number for number in range(len(SYMBOLS))},
    "D": 1,
    "T": 1,
}
_NAME_IN_LABEL = re.compile(r"([A-Z]+)[\d_+-]*|(\d+)(?:\.0*)?")


def atomic_numbers(labels: ArrayLike) -> NDArray[np.intp]:
    """Look up a 1-D array of labels such as ``"Fe"``, ``"FE"``, ``"Fe2+"``, ``"C12"`` or ``26``.

    A label that names no element gives `UNKNOWN`.
    """
    distinct, inverse = categories(np.asarray(labels))
    matches = (_NAME_IN_LABEL.fullmatch(str(label).strip().upper()) for label in distinct)
    numbers = [_NUMBER_OF_NAME.get(m[1] or m[2], UNKNOWN) if m else UNKNOWN for m in matches]
    return np.array(numbers, np.intp)[inverse]


def is_one_of(names: str) -> NDArray[np.bool_]:
    """For each atomic number, whether its symbol is among the space-separated `names`."""
    return np.array([symbol in names.split() for symbol in SYMBOLS])


def symbols(numbers: NDArray[np.integer[Any]]) -> NDArray[np.str_]:
    """The symbol of each atomic number."""
    return np.asarray(np.array(SYMBOLS).take(numbers))


def categories(labels: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct values of a 1-D array in sorted order, and each row's index among them."""
    if labels.dtype.kind in "OS":
        labels = labels.astype(str)
    # A set finds a few distinct strings several times faster than the sort in np.unique.
    distinct = sorted(set(labels.tolist())) if labels.dtype.kind == "U" else np.unique(labels)
    values = np.array(distinct, labels.dtype)
    return values.tolist(), np.searchsorted(values, labels)
