// The code book's edits on the codes that a queued note has now, which change with each decision.

import { get, newestOnly } from "./api.js";
import { isSameCode } from "./bill.js";

/** These edits read the note, so they come with its audit, and hold for as long as their code stays. */
const RULES_ON_THE_NOTE = ["MORE_SPECIFIC_CODE", "UNCERTAIN_DIAGNOSIS"];

/** Return a function to call with the entry whenever it may have changed. `show` is then given its edits. */
export function followEdits(entryId, show) {
  const fetchEdits = newestOnly(() => get(`api/entries/${entryId}/edits`));
  let checkedCodes;

  return async ({ standing, result }) => {
    if (String(standing.codes) === checkedCodes) return;
    checkedCodes = String(standing.codes);
    const isKept = (label) => standing.codes.some((code) => isSameCode(code, label));
    const onTheNote = result.edits?.filter((edit) => RULES_ON_THE_NOTE.includes(edit.rule) && edit.labels.every(isKept));
    try {
      const onTheCodes = await fetchEdits();
      if (onTheCodes) show([...onTheCodes, ...(onTheNote ?? [])]);
    } catch {
      checkedCodes = undefined; // The next decision tries again, and reports an outage that lasts.
    }
  };
}
