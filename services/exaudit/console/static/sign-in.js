// Who is at the console: a person who signed in with a key, or else one who typed a name.

import { post, remove, session } from "./api.js";
import { ask } from "./dialogs.js";
import { button, el, field, fill, form, quiet } from "./dom.js";

export function signInPage(onSignedIn) {
  const key = el("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const signIn = () => post("api/session", { key: key.value }).then(onSignedIn);
  return el(
    "div.page",
    {},
    el("h1", {}, "Sign in"),
    form(signIn, field("Your key", key), el("button.primary", {}, "Sign in")),
    quiet("The operator makes one for each person, with exaudit keys create."),
  );
}

export function showPerson() {
  const place = document.getElementById("person");
  if (!session.needs_key) fill(place, nameField());
  else if (session.name) fill(place, session.name, button("Sign out", signOut));
  else fill(place);
}

/** Where nobody signs in, ask for a name unless one was given. Resolve to false if the person cancels. */
export async function requireName() {
  if (session.needs_key || localStorage.getItem("name")?.trim()) return true;
  const name = await ask("Who is coding?", (close) => {
    const input = el("input", { required: true, pattern: ".*\\S.*", maxLength: 64, autocomplete: "name" });
    return form(
      () => close(input.value.trim()),
      el("label.block", {}, "Name", input),
      quiet("It is stored with each of your decisions."),
      el("button.primary", {}, "Continue"),
    );
  });
  if (!name) return false;
  localStorage.setItem("name", name);
  showPerson();
  return true;
}

function nameField() {
  const input = el("input", { value: localStorage.getItem("name") ?? "", maxLength: 64 });
  input.oninput = () => localStorage.setItem("name", input.value);
  return field("Your name", input);
}

async function signOut() {
  await remove("api/session");
  location.reload();
}
