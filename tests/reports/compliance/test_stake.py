"""What is at stake in a claim under review."""

from exaudit.messages import Bill, Setting, Sex
from exaudit.reports.compliance import payment
from exaudit.reports.compliance.stake import stake_of

BILL = Bill(
    ("N17.9", "I10"),
    principal_diagnosis="J18.9",
    setting=Setting.INPATIENT,
    patient_age=70,
    patient_sex=Sex.FEMALE,
    discharge_date="2026-05-01",
)


def test_a_code_that_is_added_or_taken_away_moves_the_drg():
    stake = stake_of(BILL, ["j189", "N17.9", "J96.01"], ["J18.9", "I10"])
    drgs = [stake.present.drg_billed, stake.present.drg_supported, stake.by_model.drg_supported]
    assert [drg.number for drg in drgs] == ["194", "193", "195"]
    assert stake.roles == {"N17.9": ["CC"], "J96.01": ["only MCC", "only HCC"]}


def test_without_the_extra_the_stake_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(payment, "is_installed", lambda: False)
    stake = stake_of(BILL, BILL.codes, BILL.codes)
    assert stake.present is None
    assert '".[payment]"' in stake.problem
