// Numbers as people read them, and elements. Whatever a job supplies becomes a text node, and never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

export const hint = (text) => element("p", { className: "hint" }, text);

export function bar(share, className = "") {
  const fill = element("i", {});
  fill.style.width = `${100 * share}%`;
  return element("span", { className: `bar ${className}` }, fill);
}

export function table(headers, rows) {
  const row = (tag) => (cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, row("th")(headers)), element("tbody", {}, ...rows.map(row("td"))));
}

// Leaves alone what has not changed, and what the reader has selected.
export function fill(container, ...children) {
  const same = (child, i) => child.isEqualNode(container.childNodes[i]);
  if (children.length === container.childNodes.length && children.every(same)) return;
  const selection = getSelection();
  if (!selection.isCollapsed && container.contains(selection.anchorNode)) return;
  const focused = container.contains(document.activeElement) ? document.activeElement.title : "";
  container.replaceChildren(...children);
  [...container.querySelectorAll("button")].find((button) => button.title === focused)?.focus({ preventScroll: true });
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => Math.round(number).toLocaleString("en");
export const roughly = (number) => compact.format(number);
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export function size(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${+(bytes / 1024 ** power).toFixed(1)} ${units[power]}`;
}

export function duration(milliseconds) {
  const units = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]];
  const [name, length] = units.find(([, each]) => milliseconds >= each) ?? ["ms", 1];
  return `${+(Math.max(milliseconds, 0) / length).toFixed(milliseconds < 10 * length ? 1 : 0)} ${name}`;
}
