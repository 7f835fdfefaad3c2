"""From prediction files and gold to scores with a signature."""

from corefbench.scoring.coref import evaluate_coref
from corefbench.scoring.evaluation import Evaluation, Signature

__all__ = ["Evaluation", "Signature", "evaluate_coref"]
