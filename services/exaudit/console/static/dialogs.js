// Questions in a modal dialog. Each resolves to its answer, or to null if it is cancelled.

import { button, el, fill, form, keyButton, quiet } from "./dom.js";

/** Open a dialog. `makeContent` is given a function that closes the dialog with an answer. */
export function ask(title, makeContent, cancelText = "Cancel") {
  return new Promise((resolve) => {
    const cancel = () => close(null);
    const dialog = el("dialog", { "aria-label": title, onclose: cancel });

    function close(answer) {
      dialog.close();
      dialog.remove();
      resolve(answer);
    }

    fill(dialog, el("h2", {}, title), makeContent(close), keyButton("Esc", cancelText, cancel));
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function askToConfirm(question, action) {
  return ask(question, (close) => button(action, () => close(true)));
}

export function askForReason() {
  return ask("Hold this note", (close) => {
    const reason = el("input", { required: true, pattern: ".*\\S.*", maxLength: 256 });
    const submit = () => close(reason.value);
    return form(submit, el("label.block", {}, "Reason", reason), el("button.primary", {}, "Hold"));
  });
}

/** Resolve to one of `people`. */
export function askForPerson(title, people) {
  return ask(title, (close) => {
    const menu = el("select", { required: true }, people.map((person) => el("option", { value: person }, person)));
    return form(
      () => close(menu.value),
      el("label.block", {}, "Person", menu),
      quiet("People are listed here once they have opened the queues."),
      el("button.primary", {}, "Assign"),
    );
  });
}
