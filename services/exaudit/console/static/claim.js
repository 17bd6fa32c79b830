// A claim in a queue: its facts, what its codes are worth, and the queue's compliance report.

import { newestOnly, post, session } from "./api.js";
import { el, fill, link, quiet } from "./dom.js";
import { during } from "./status.js";

const PRINCIPAL = "principal ";

/**
 * Make the panel of an entry's claim, or return null for a note that is no claim.
 * The element's `update(codes)` shows what is at stake once the claim has those codes.
 */
export function claimPanel(entryId, entry) {
  if (!entry.claim?.length) return null;
  const stake = el("div", { "aria-live": "polite" });
  const panel = el("section.claim", { tabIndex: 0, "aria-label": "The claim" }, factsOf(entry.claim), stake);
  const fetchStake = newestOnly((codes) =>
    post(`api/entries/${entryId}/stake`, { codes, model_codes: codesByModel(entry) }),
  );
  let shownCodes;

  panel.update = async (codes) => {
    if (String(codes) === shownCodes) return;
    shownCodes = String(codes);
    try {
      const found = await fetchStake(codes);
      if (found) fill(stake, stakeLines(found));
    } catch (error) {
      shownCodes = undefined;
      fill(stake, quiet(`What is at stake is not known. ${error.message}`));
    }
  };
  panel.update(entry.standing.codes);
  return panel;
}

/** Make the links to a queue's compliance report. */
export function reportLinks(queuePath) {
  return [
    reportLink("Compliance report", `${queuePath}/report.html`),
    reportLink("Report as a workbook", `${queuePath}/report.xlsx`),
  ];
}

function factsOf(facts) {
  const principal = facts.find((fact) => fact.startsWith(PRINCIPAL));
  const heading = principal ? `Principal diagnosis ${principal.slice(PRINCIPAL.length)}` : "No principal diagnosis";
  const others = facts.filter((fact) => fact !== principal);
  return el("p", {}, el("b", {}, heading), " ", el("span.quiet", {}, others.join(" · ")));
}

/** List the codes that the claim would have if each of the model's findings stood. */
function codesByModel({ assigned, result }) {
  const labelsThatAre = (billing) => result.labels.filter((code) => code.billing === billing).map((code) => code.label);
  const unsupported = labelsThatAre("BILLING_UNSUPPORTED");
  return [...assigned.filter((label) => !unsupported.includes(label)), ...labelsThatAre("BILLING_MISSING")];
}

function stakeLines({ present, by_model, roles, problem }) {
  if (!present) return quiet(problem);
  const counting = Object.entries(roles).map(([label, names]) => `${label} (${names.join(", ")})`);
  const presentChange = changeOf(present);
  const modelChange = changeOf(by_model);
  return [
    line("Billed", billedAs(present)),
    counting.length > 0 && line("Counting", counting.join(", ")),
    presentChange && line("As coded now", el("b.review", {}, presentChange)),
    modelChange && modelChange !== presentChange && line("If the model is right", modelChange),
  ];
}

const line = (title, content) => el("p", {}, el("span.quiet", {}, `${title}: `), content);
const hccScore = (score) => `HCC score ${score.toFixed(3)}`;
const drgName = ({ number, description }) => `MS-DRG ${number}, ${description}`;

function billedAs({ drg_billed, why_ungrouped, hcc_billed }) {
  const drg = drg_billed ? drgName(drg_billed) : `no MS-DRG, since ${why_ungrouped}`;
  return hcc_billed === null ? drg : `${drg}; ${hccScore(hcc_billed)}`;
}

/** Say how a claim's worth differs from its bill's. Return "" if it does not. */
function changeOf({ loses_principal, drg_billed, drg_supported, hcc_billed, hcc_supported }) {
  const changes = [
    loses_principal && "the principal diagnosis goes, so the claim must be regrouped",
    drg_supported && drg_supported.number !== drg_billed.number && drgName(drg_supported),
    hcc_supported !== hcc_billed && hccScore(hcc_supported),
  ];
  return changes.filter(Boolean).join("; ");
}

/** The report is fetched by script, since a browser would not show why a plain download was refused. */
function reportLink(text, href) {
  let isUnderWay = false;
  async function onclick(event) {
    event.preventDefault();
    if (isUnderWay) return;
    isUnderWay = true;
    try {
      await during("Auditing the claims for the report…", download(href));
    } finally {
      isUnderWay = false;
    }
  }
  return link(text, href, { download: "", onclick });
}

async function download(href) {
  const name = encodeURIComponent(localStorage.getItem("name") ?? "");
  const headers = session.needs_key ? {} : { "exaudit-end-user": name };
  const reply = await fetch(href, { headers }).catch(() => {
    throw new Error("The server does not answer. Try again.");
  });
  if (reply.status === 401) dispatchEvent(new Event("unauthenticated"));
  if (!reply.ok) {
    const { error } = await reply.json().catch(() => ({ error: { message: `The server answered ${reply.status}.` } }));
    throw Object.assign(new Error(`There is no report. ${error.message}`), { status: error.status });
  }
  const [, fileName] = reply.headers.get("content-disposition").split("filename=");
  const address = URL.createObjectURL(await reply.blob());
  link("", address, { download: fileName }).click();
  URL.revokeObjectURL(address);
}
