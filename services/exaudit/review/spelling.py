"""Keeping an entry's codes, and the decisions on them, in the model's spelling."""

from exaudit.notes.codes import CodeIndex
from exaudit.review.decisions import Round
from exaudit.review.entries import Entries, Entry


def respelled(entries: Entries, entry: Entry, codes: CodeIndex) -> Entry:
    """Give the model's spelling to the codes of an entry that was queued under another model or release.

    A note with decisions keeps its spelling. A person may have accepted `E11.9` and rejected `e119` as its duplicate,
    and to merge the two would change what they decided.
    """
    assigned = codes.respell(entry.note.labels)
    if entry.history or entry.round == Round.SETTLING or assigned == entry.note.labels:
        return entry
    return entries.respell(entry, assigned)


def spelling_for(entry: Entry, label: str, codes: CodeIndex) -> str:
    """Spell a decision's label as the model does, unless the entry already has it as it was written."""
    disputed = entry.dispute.coded_by if entry.dispute else ()
    if label in (*entry.starting_codes, *entry.outcome.decided, *disputed):
        return label
    return next(iter(codes.respell([label])), "")
