// Asks the job for its figures every second, and shows them.
import { call, lookUp, showActions } from "./actions.js";
import { showCurves } from "./curves.js";
import { showGraph } from "./graph.js";
import { bar, byId, clock, count, duration, element, fill, hint, percent, roughly, size, table } from "./text.js";

const KEYS_SHOWN = 5;
const FINDINGS = {
  stuck_worker: "Stuck worker",
  failing_checkpoints: "Failing checkpoints",
  unmatched_keys: "Keys do not match",
  growing_state: "Growing state",
  new_keys: "Always a new key",
  hot_key: "Hot key",
  skew: "Skew",
  held_watermark: "Watermark held",
};

let job, seconds = 600;

const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function showTiles() {
  const tile = (name, value, note) => element("div", {}, element("dt", {}, name), element("dd", {}, value, element("small", {}, note)));
  const ofKind = (wanted) => job.operators.filter(({ kind }) => kind === wanted);
  const age = job.checkpoint_time ? `${duration(Math.max(job.now - job.checkpoint_time, 0))} ago` : "None";
  const schedule = job.checkpoint_interval ? `every ${duration(job.checkpoint_interval)}` : "checkpoints are off";
  fill(byId("tiles"),
    tile("Records a second", roughly(Math.round(sum(ofKind("source"), "in_per_second"))), `${count(sum(job.operators, "rejected"))} rejected in all`),
    tile("Keys", count(sum(job.operators, "keys")), `in ${plural(job.operators.filter((each) => each.has_keyed_state).length, "operator")}`),
    tile("State", size(sum(job.operators, "bytes")), "disk_bytes" in job ? `${size(job.disk_bytes)} on disk` : "on the heap"),
    tile("Memory", size(job.resident_bytes), `of ${size(job.memory_limit)}`),
    tile("Last checkpoint", age, job.checkpoints_failed ? `${count(job.checkpoints_failed)} failed` : schedule));
}

function showFindings() {
  const item = (className, tone, title, text) =>
    element("li", { className }, element("strong", { className: tone }, title), element("span", {}, text));
  const items = job.findings.map(({ kind, text }) => item("", "warn", FINDINGS[kind], text));
  if (items.length === 0) items.push(item("calm", "good", "No findings", "Nothing stands out in state, keys, watermarks or checkpoints."));
  fill(byId("findings"), ...items);
}

function showKeys(list, whole, describe, otherwise) {
  const groups = job.operators.filter((operator) => operator[list]?.length).map((operator) => {
    const rows = operator[list].slice(0, KEYS_SHOWN).map(({ key, amount, entries }) =>
      element("li", { className: "ranked" },
        element("button", { className: "key", title: key, disabled: !operator.has_keyed_state, onclick: () => lookUp(operator, key) }, key),
        bar(amount / whole(operator[list])),
        element("span", { title: entries ? `${count(entries)} entries` : "" }, describe(amount))));
    return element("div", {}, element("h3", {}, operator.name), element("ul", {}, ...rows));
  });
  fill(byId(list), ...(groups.length ? groups : [hint(otherwise)]));
}

function showStates() {
  const about = (estimated, text) => (estimated ? `≈ ${text}` : text);
  const rows = job.operators.filter(({ kind }) => kind === "operator").flatMap((operator) => operator.states.map((state) => [
    element("span", {}, state.name, element("small", {}, operator.name + (state.ttl ? ` · TTL ${duration(state.ttl)}` : ""))),
    "keys" in state ? about(state.keys_estimated, count(state.keys)) : "–",
    about(state.size_estimated, count(state.entries)),
    about(state.size_estimated, size(state.bytes)),
    state.ttl ? count(state.expired) : "–",
  ]));
  fill(byId("states"), rows.length ? table(["Name", "Keys", "Entries", "Size", "Expired"], rows) : hint("No operator has state."));
}

function showSnapshots() {
  const rows = job.snapshots.map((snapshot) => [
    `${snapshot.is_savepoint ? "Savepoint" : "Checkpoint"} ${snapshot.id}`,
    clock(snapshot.time),
    duration(snapshot.duration),
    snapshot.failed ? element("span", { className: "bad" }, "Failed") : size(snapshot.bytes),
  ]);
  const none = job.checkpoint_interval ? "None has been taken yet." : "This job takes none. Run it with --checkpoint-dir.";
  fill(byId("snapshots"), rows.length ? table(["Snapshot", "Time", "Took", "Written"], rows) : hint(none));
}

function show() {
  if (!job) return;
  document.querySelector("main").hidden = false;
  const facts = [`Up ${duration(job.now - job.start_time)}`, plural(job.workers, "worker"), job.backend, plural(job.restarts, "restart")];
  byId("about").textContent = [...facts, job.id.slice(0, 8)].join(" · ");
  showTiles();
  showFindings();
  showGraph(job);
  showCurves(job);
  showKeys("hottest", () => 1, percent, "No key stands out among the recent records.");
  showKeys("largest", ([first]) => first.amount, size, "No key holds a list, a map or a value whose size varies.");
  showStates();
  showSnapshots();
  showActions(job);
}

function showStatus(textContent, tone, banner = "") {
  Object.assign(byId("status"), { textContent, className: `pill ${tone}` });
  const older = job ? ` These figures are from ${clock(job.now)}.` : "";
  byId("banner").hidden = !banner;
  if (byId("banner").textContent !== banner + older) byId("banner").textContent = banner + older;
  document.querySelector("main").classList.toggle("stale", Boolean(banner));
  for (const form of document.forms) form.inert = Boolean(banner);
}

async function refresh() {
  let latest;
  try {
    latest = await call(`dashboard?seconds=${seconds}`, null, 5);
  } catch (error) {
    if (error.name === "Error") showStatus("Refused", "bad", `The job refuses this page: ${error.message}.`);
    else showStatus("Gone", "bad", "The job is gone: it has ended, or cannot be reached. This page keeps trying.");
    return;
  }
  document.title = `${latest.name} · Weir`;
  byId("name").textContent = latest.name;
  if (!latest.running) {
    showStatus(latest.restarts ? "Restarting" : "Not running", "warn", "The job is restoring its state, waiting to restart, or ending.");
    return;
  }
  job = latest;
  showStatus("Running", "good");
  show();
}

for (const button of byId("spans").children) {
  button.addEventListener("click", () => {
    seconds = button.dataset.seconds;
    for (const other of byId("spans").children) other.ariaPressed = other === button;
    refresh();
  });
}
addEventListener("resize", () => job && showGraph(job));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
