"""Terms of the degrees of the two agents."""

import math

from tieform.agents.registry import term
from tieform.agents.terms.base import Inputs, Term
from tieform.agents.terms.view import TermView


@term("density")
class Density(Term):
    """1 for every tie. It is the same for all candidates, so it cancels in a choice among them."""

    inputs = Inputs.NOTHING
    reads_own_tie = False

    def evaluate(self, me: TermView, other: int) -> float:
        """Return 1."""
        return 1.0


@term("in_degree")
class InDegree(Term):
    """Popularity: the candidate's in-degree d. Each tie multiplies its weight by one factor."""

    inputs = Inputs.CANDIDATE_DEGREE

    def evaluate(self, me: TermView, other: int) -> float:
        """Return d."""
        return me.in_degree(other)


@term("log_in_degree")
class LogInDegree(Term):
    """Popularity: ln(1 + d) for the candidate's in-degree d.

    Its coefficient is the attachment exponent of 1 + d, which is higher than that of d itself.
    """

    inputs = Inputs.CANDIDATE_DEGREE

    def evaluate(self, me: TermView, other: int) -> float:
        """Return ln(1 + d)."""
        return math.log(1.0 + me.in_degree(other))


@term("sqrt_in_degree")
class SqrtInDegree(Term):
    """Popularity: √(1 + d) for the candidate's in-degree d."""

    inputs = Inputs.CANDIDATE_DEGREE

    def evaluate(self, me: TermView, other: int) -> float:
        """Return √(1 + d)."""
        return math.sqrt(1.0 + me.in_degree(other))


@term("out_degree")
class OutDegree(Term):
    """The candidate's activity: its out-degree d."""

    inputs = Inputs.CANDIDATE_DEGREE

    def evaluate(self, me: TermView, other: int) -> float:
        """Return d."""
        return me.out_degree(other)


@term("log_out_degree")
class LogOutDegree(Term):
    """The candidate's activity: ln(1 + d) for its out-degree d."""

    inputs = Inputs.CANDIDATE_DEGREE

    def evaluate(self, me: TermView, other: int) -> float:
        """Return ln(1 + d)."""
        return math.log(1.0 + me.out_degree(other))


@term("sqrt_activity")
class SqrtActivity(Term):
    """The chooser's activity: (1 + k)^1.5 − k^1.5 for its out-degree k."""

    inputs = Inputs.CHOOSER

    def evaluate(self, me: TermView, other: int) -> float:
        """Return the change in k^1.5."""
        degree = me.out_degree(me.id)
        return (1 + degree) * math.sqrt(1 + degree) - degree * math.sqrt(degree)

    def compute_target(self, me: TermView, other: int) -> float:
        """Return √(1 + k), which sums to the 1.5th power of the out-degree."""
        return math.sqrt(1.0 + me.out_degree(me.id))
