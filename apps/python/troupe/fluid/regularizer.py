class L2Decay:
    """Adds `regularization_coeff` times each weight to that weight's gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        self.regularization_coeff = regularization_coeff


L2DecayRegularizer = L2Decay
