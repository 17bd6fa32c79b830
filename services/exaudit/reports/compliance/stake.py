"""What is at stake in one claim while a person is reviewing it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from exaudit.errors import missing_extra
from exaudit.messages import Bill
from exaudit.notes.codes import code_key
from exaudit.reports.compliance.payment import Payment, Worth, open_payment


@dataclass(frozen=True, kw_only=True)
class Stake:
    """The fields' names are those of the JSON reply."""

    present: Worth | None = None
    """The bill against the codes that the claim has now."""
    by_model: Worth | None = None
    """The bill against the codes that the model's findings would leave."""
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What each of the present codes counts as, such as "only MCC" or "HCC". Codes that do not count are left out."""
    problem: str = ""
    """Why nothing could be worked out."""


def stake_of(bill: Bill, codes: Sequence[str], model_codes: Sequence[str]) -> Stake:
    with open_payment({}) as payment:
        if not payment:
            return Stake(problem=f"No MS-DRG or HCC score is given. {missing_extra('payment').message}")
        return Stake(
            present=_worth_with(payment, bill, codes),
            by_model=_worth_with(payment, bill, model_codes),
            roles=payment.roles(bill, codes),
        )


def _worth_with(payment: Payment, bill: Bill, codes: Sequence[str]) -> Worth:
    billed = set(map(code_key, bill.codes))
    kept = set(map(code_key, codes))
    removed = [code for code in bill.codes if code_key(code) not in kept]
    added = [code for code in codes if code_key(code) not in billed]
    return payment.worth(bill, removed, added)
