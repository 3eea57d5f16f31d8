"""The target that every module learns from."""

from modrl.compiled import fused


@fused
def lambda_return(
    reward: float, gamma: float, ends: int, ahead: float, trace: float, surplus: float
) -> float:
    """Return a step's λ-return, G = r + gamma * (V(s') + trace * (G' - Q(s', a'))), or r if it `ends`.

    `ahead` is V(s'), and `surplus` is G' - Q(s', a'), or 0 where the trace is cut or G' is not known yet.
    """
    return reward if ends else reward + gamma * (ahead + trace * surplus)
