"""What a run leaves on. Experiments take pieces away, to see which one a behaviour needs."""

from dataclasses import dataclass

import numpy as np

from maxim.arrays import Codes, Mask
from maxim.body.assessment import Assessment
from maxim.body.bands import BARELY, DISABLED, HEALTHY, WEAKENED, WITHHELD


@dataclass(frozen=True, slots=True)
class Ablation:
    """Which mechanisms are on."""

    filter: bool = True  # disabled tools are hidden, refused and cancelled
    phrases: bool = True  # weakened tools say how they feel
    feedback: bool = True  # agents are told of outcomes and pain
    harm: bool = True  # without it, every change to a modelled vital is undone before it is felt

    def offered(self, assessment: Assessment) -> Mask:
        """Shape (affordances, worlds): the tools on offer."""
        return assessment.allowed if self.filter else np.ones_like(assessment.allowed)

    def felt(self, assessment: Assessment) -> Codes:
        """Shape (affordances, worlds): the Status whose phrase each tool shows."""
        status = assessment.status
        if not self.phrases:
            return np.full_like(status, HEALTHY)
        if not self.filter:
            # A broken tool that is left on offer says the worst that a tool can say.
            status = status.copy()
            status[status == DISABLED] = WEAKENED
            status[status == WITHHELD] = BARELY
        return status


NO_ABLATION = Ablation()
FULL_ABLATION = Ablation(filter=False, phrases=False, feedback=False)
