"""What a person may choose about how a file is read. Each parameter is named after the commands' flag."""

from typing import Annotated

from fastapi import Depends, Query

from exaudit.notes.formats import Format
from exaudit.notes.options import DateOrder, Reading


def _reading(
    text_column: Annotated[list[str] | None, Query()] = None,
    id_column: str = "",
    patient_column: str = "",
    encounter_column: str = "",
    label_column: Annotated[list[str] | None, Query()] = None,
    date_column: str = "",
    date_order: DateOrder | None = None,
    label_separator: str = "",
    encoding: str = "",
    sheet: str = "",
    include_superseded: bool = False,
    input_format: Format | None = None,
) -> Reading:
    return Reading(
        text_columns=tuple(filter(None, text_column or ())),
        id_column=id_column or None,
        patient_column=patient_column or None,
        encounter_column=encounter_column or None,
        label_columns=tuple(filter(None, label_column or ())),
        date_column=date_column or None,
        date_order=date_order,
        label_separator=label_separator or None,
        encoding=encoding or None,
        sheet=sheet or None,
        include_superseded=include_superseded,
        input_format=input_format,
    )


ChosenReading = Annotated[Reading, Depends(_reading)]
