// Who is at the console: a person who signed in with an account or a key, or else one who typed a name.

import { poll, post, remove, session } from "./api.js";
import { ask } from "./dialogs.js";
import { button, el, field, fill, form, quiet } from "./dom.js";
import { goToProvider } from "./provider.js";
import { leaveEverywhere, takeReasonForLeaving, tellOtherTabsOfSignIn } from "./session-watch.js";
import { complain } from "./status.js";

export function signInPage(onSignedIn) {
  const reason = takeReasonForLeaving();
  const takesKeys = session.has_keys || !session.has_provider;
  return el(
    "div.page",
    {},
    el("h1", {}, "Sign in"),
    reason && el("p", {}, reason),
    session.has_provider && providerButton(),
    takesKeys && keyForm(onSignedIn),
  );
}

/** The provider is checked at once, so that the page says what is wrong before anyone tries it. */
function providerButton() {
  poll("api/sign-in").catch((error) => !session.name && complain(error.message));
  const properties = { className: "primary", autofocus: true };
  return el("p", {}, button("Sign in with your work account", goToProvider, properties));
}

function keyForm(onSignedIn) {
  const isOnlyWay = !session.has_provider;
  const key = el("input", { type: "password", required: true, autofocus: isOnlyWay, autocomplete: "current-password" });
  async function signIn() {
    await post("api/session", { key: key.value });
    tellOtherTabsOfSignIn();
    await onSignedIn();
  }
  const submit = isOnlyWay ? el("button.primary", {}, "Sign in") : el("button", {}, "Use the key");
  return [
    form(signIn, field("Your key", key), " ", submit),
    quiet("The operator makes keys, with exaudit keys create."),
  ];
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
  leaveEverywhere();
}
