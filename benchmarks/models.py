"""The networks that are timed."""

import cellnoise as cn

GENE_RATES = {"k0": 0.005, "k1": 0.03, "v0": 0.07, "d0": 0.005, "v1": 0.2, "d1": 0.0004}


def gene(transcription: str = "v0", copies: tuple[str, ...] = ("",)) -> cn.Model:
    """Fig. 1a of "Colored extrinsic fluctuations and stochastic gene expression", once for each suffix."""
    reactions = []
    for i in copies:
        reactions += [f"Gon{i} -> Goff{i}; k1*Gon{i}", *_expression(i, transcription)]
    return cn.Model(reactions, parameters=GENE_RATES, initial={f"Goff{i}": 1 for i in copies})


def ring(genes: int) -> cn.Model:
    """Genes of six reactions each, whose protein turns off the next promoter."""
    reactions = []
    for i in range(genes):
        repressor = f"P{(i - 1) % genes}"
        reactions += [f"Gon{i} + {repressor} -> Goff{i} + {repressor}; k1*Gon{i}*{repressor}"]
        reactions += _expression(str(i), "v0")
    initial = {f"Goff{i}": 1 for i in range(genes)}
    return cn.Model(reactions, parameters=GENE_RATES | {"k1": 3e-5}, initial=initial)


def toggle(repression: str = "1 + {x}^2", ru: float = 100, rv: float = 90, **constants: float) -> cn.Model:
    """Two proteins, each made at a rate that is divided by `repression` of the other."""
    reactions = [
        f"-> U; ru/({repression.format(x='V')})",
        "U -> ; d*U",
        f"-> V; rv/({repression.format(x='U')})",
        "V -> ; d*V",
    ]
    return cn.Model(reactions, parameters={"ru": ru, "rv": rv, "d": 1, **constants})


def vilar() -> cn.Model:
    """The clock of "Mechanisms of noise-resistance in genetic oscillators", in hours."""
    reactions = ["A + R -> C; bind*A*R", "C -> R; lossA*C"]
    for x in "AR":
        reactions += [
            f"D{x} + A -> Bound{x}; on*D{x}*A",
            f"Bound{x} -> D{x} + A; off{x}*Bound{x}",
            f"D{x} -> D{x} + M{x}; basal{x}*D{x}",
            f"Bound{x} -> Bound{x} + M{x}; active{x}*Bound{x}",
            f"M{x} -> ; lossM{x}*M{x}",
            f"M{x} -> M{x} + {x}; translate{x}*M{x}",
            f"{x} -> ; loss{x}*{x}",
        ]
    activator = {"offA": 50, "basalA": 50, "activeA": 500, "lossMA": 10, "translateA": 50, "lossA": 1}
    repressor = {"offR": 100, "basalR": 0.01, "activeR": 50, "lossMR": 0.5, "translateR": 5, "lossR": 0.2}
    parameters = {"bind": 2, "on": 1} | activator | repressor
    return cn.Model(reactions, parameters=parameters, initial={"DA": 1, "DR": 1})


def birth_death(birth: str = "k") -> cn.Model:
    return cn.Model([f"-> X; {birth}", "X -> ; d*X"], parameters={"k": 10, "d": 1})


def _expression(i: str, transcription: str) -> list[str]:
    return [
        f"Goff{i} -> Gon{i}; k0*Goff{i}",
        f"Gon{i} -> Gon{i} + M{i}; {transcription}*Gon{i}",
        f"M{i} -> ; d0*M{i}",
        f"M{i} -> M{i} + P{i}; v1*M{i}",
        f"P{i} -> ; d1*P{i}",
    ]
