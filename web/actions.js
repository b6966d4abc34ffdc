// What a reader can ask of the job: one key's state, and a savepoint.
import { byId, element } from "./text.js";

let job;

export async function call(path, body, seconds = 15) {
  const sending = body ? { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
  // An address with a password in it may not be fetched from.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { ...sending, signal: AbortSignal.timeout(seconds * 1000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.errors[0]);
  return answer;
}

function onSubmit(form, output, act) {
  const say = (textContent, className = "") => Object.assign(output, { textContent, className });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    button.disabled = true;
    try {
      await act(say);
    } catch (error) {
      say(error.name === "Error" ? error.message : "The job did not answer.", "bad");
    }
    button.disabled = false;
  });
}

// The tokens of JSON are used as they are, since parsing would round large integers and decimals.
const tokens = (json) => json.match(/"(?:[^"\\]|\\.)*"|[{}[\],:]|[^"{}[\],:\s]+/g) ?? [];

function indent(json) {
  let depth = 0;
  const newline = () => (depth <= 3 ? `\n${"  ".repeat(depth)}` : " ");
  return tokens(json).map((token) => {
    if (token === "{" || token === "[") return token + (++depth <= 3 ? newline() : "");
    if (token === "}" || token === "]") return (depth-- <= 3 ? newline() : "") + token;
    return token === "," ? token + newline() : token === ":" ? ": " : token;
  }).join("");
}

const SHOWN_MAX = 200000;
const fields = () => [...byId("lookup-fields").children];

function offerFields(words = []) {
  const operator = job.operators.find(({ name }) => name === byId("lookup-operator").value);
  const names = operator?.key_fields.length ? operator.key_fields : ["Key"];
  byId("lookup-fields").replaceChildren(...names.map((name, i) =>
    element("input", { placeholder: name, ariaLabel: name, value: words[i] ?? "", spellcheck: false })));
}

export function lookUp(operator, key) {
  const isValue = (token, i, all) => !/^[{}[\],:]$/.test(token) && all[i + 1] !== ":";
  const unquote = (token) => (token.startsWith('"') ? token.slice(1, -1).replace(/\\(["\\])/g, "$1") : token);
  byId("lookup-operator").value = operator.name;
  offerFields(operator.key_is_text ? [key] : tokens(key).filter(isValue).map(unquote));
  byId("lookup").requestSubmit();
  byId("lookup-result").scrollIntoView({ block: "nearest" });
}

export function showActions(latest) {
  const isNew = latest.id !== job?.id;
  job = latest;
  if (!isNew) return;
  const keyed = job.operators.filter((operator) => operator.has_keyed_state);
  byId("lookup-operator").replaceChildren(...keyed.map(({ name }) => new Option(name, name)));
  byId("lookup").hidden = keyed.length === 0;
  if (keyed.length === 0) byId("lookup-result").textContent = "This job has no keyed state.";
  byId("savepoint-directory").value = job.savepoint_dir;
  offerFields();
}

byId("lookup-operator").addEventListener("change", () => offerFields(fields().map(({ value }) => value)));

onSubmit(byId("lookup"), byId("lookup-result"), async (say) => {
  const asked = { operator: byId("lookup-operator").value, key: fields().map(({ value }) => value) };
  const { lines } = await call(`jobs/${job.id}/state`, asked);
  if (!lines) say("This key has no state.", "hint");
  else say(indent(lines.slice(0, SHOWN_MAX)) + (lines.length > SHOWN_MAX ? "\n… `weir state get` prints the rest." : ""));
});

onSubmit(byId("savepoint"), byId("savepoint-result"), async (say) => {
  say("Writing the savepoint…", "hint");
  const path = `jobs/${job.id}/savepoints`;
  const request = await call(path, { "target-directory": byId("savepoint-directory").value });
  for (;;) {
    const { operation } = await call(`${path}/${request["request-id"]}`);
    if (operation) return say(`Saved to ${operation.location}`, "good");
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
});
