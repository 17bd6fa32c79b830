// Signing in at the identity provider, which sends the browser back to this page with a code.

import { post } from "./api.js";

const pageAddress = () => location.origin + location.pathname;

export async function goToProvider() {
  const askAgain = localStorage.getItem("ask again") !== null;
  const { address } = await post("api/sign-in", { page: pageAddress(), ask_again: askAgain });
  sessionStorage.setItem("place", location.hash);
  location.assign(address);
}

export function isBackFromProvider() {
  const answer = new URLSearchParams(location.search);
  return answer.has("code") || answer.has("error");
}

/** Hand the provider's answer to the server, and put back the address at which the person began. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  history.replaceState(null, "", pageAddress() + (sessionStorage.getItem("place") ?? ""));
  if (answer.has("error")) throw new Error(refusalOf(answer.get("error")));
  await post("api/sign-in/finish", { page: pageAddress(), state: answer.get("state") ?? "", code: answer.get("code") });
  localStorage.removeItem("ask again");
}

/** Anyone can write a link with an error in it, so only a short code of it is shown. */
function refusalOf(code) {
  const cause = /^[a-z_]{1,40}$/.test(code) ? ` (${code})` : "";
  return `The identity provider did not sign you in${cause}. Try again, or ask the operator.`;
}
