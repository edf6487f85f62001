"""Small FCS files, written byte by byte from the standard's layout."""

import numpy as np


def fcs(
    columns, *, bits=32, kind="F", order="little", version="3.1", mark="/", offsets="both", slip=0, **keywords
):
    """`columns` maps names to stored values. Keywords are written with "$", and None leaves one out."""
    widths = np.broadcast_to(bits, len(columns)).tolist()
    rows = list(zip(*columns.values(), strict=True))
    if kind == "I":
        data = b"".join(
            int(v).to_bytes(b // 8, order) for row in rows for v, b in zip(row, widths, strict=True)
        )
    else:
        data = np.array(rows, f"{'<' if order == 'little' else '>'}f{bits // 8}").tobytes()
    start, stop = 1024, 1023 + len(data) + slip
    text = {"BYTEORD": "1,2,3,4" if order == "little" else "4,3,2,1", "DATATYPE": kind, "MODE": "L"}
    text |= {"PAR": len(columns), "TOT": len(rows), "NEXTDATA": 0}
    if offsets != "header":
        text |= {"BEGINDATA": start, "ENDDATA": stop}
    for n, (name, width) in enumerate(zip(columns, widths, strict=True), 1):
        text |= {f"P{n}N": name, f"P{n}B": width, f"P{n}R": 1024, f"P{n}E": "0,0"}
    pairs = [(key, str(value)) for key, value in (text | keywords).items() if value is not None]
    body = (mark + "".join(f"${k}{mark}{v.replace(mark, 2 * mark)}{mark}" for k, v in pairs)).encode()
    places = [58, 57 + len(body), *((0, 0) if offsets == "text" else (start, stop)), 0, 0]
    return (f"FCS{version}    {''.join(f'{p:>8}' for p in places)}".encode() + body).ljust(start) + data
