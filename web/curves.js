// The charts of state size, keys and rate.
import { byId, clock, count, element, fill, roughly, size } from "./text.js";

const TIME = 0, RATE = 1, FIRST_TRACE = 3;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600].map((s) => s * 1000);

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// Ticks fall on round times of the reader's day.
function placeTicks(axis) {
  const step = STEPS.find((each) => (axis.max - axis.min) / each <= 4) ?? STEPS.at(-1);
  const offset = new Date(axis.min).getTimezoneOffset() * 60000;
  axis.ticks = [];
  for (let value = Math.ceil((axis.min - offset) / step) * step + offset; value <= axis.max; value += step)
    axis.ticks.push({ value });
}

function timeLabel(time) {
  return this.max - this.min > 240000 ? clock(time).slice(0, 5) : clock(time);
}

function makeChart(canvas, short, exact) {
  return new Chart(canvas, {
    type: "line",
    options: {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      interaction: { mode: "index", intersect: false },
      elements: { point: { radius: 0 }, line: { borderWidth: 2 } },
      scales: {
        x: { type: "linear", afterBuildTicks: placeTicks, grid: { display: false }, ticks: { callback: timeLabel, maxRotation: 0 } },
        y: { beginAtZero: true, grid: { drawBorder: false }, ticks: { callback: short, maxTicksLimit: 5, precision: 0 } },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: ([item]) => clock(item.parsed.x),
            label: (item) => `${item.dataset.label}: ${exact(item.parsed.y)}`,
          },
        },
      },
    },
  });
}

function draw(id, short, exact, history, lines) {
  const chart = Chart.getChart(id) ?? makeChart(byId(id), short, exact);
  const { x, y } = chart.options.scales;
  x.min = history[0]?.[TIME];
  x.max = history.at(-1)?.[TIME];
  x.ticks.color = y.ticks.color = theme("--muted");
  x.grid.borderColor = y.grid.color = theme("--line");
  chart.data.datasets = lines.map(({ label, column, colour }) => ({
    label,
    data: history.map((row) => ({ x: row[TIME], y: row[column] })),
    borderColor: colour,
    backgroundColor: `${colour}1c`,
    fill: true,
  }));
  if (short === size) {
    const highest = Math.max(4, ...chart.data.datasets.map(({ data }) => Math.max(...data.map((point) => point.y))));
    y.ticks.stepSize = 2 ** Math.ceil(Math.log2(highest / 4));
  }
  chart.update();
}

export function showCurves(job) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
  const colours = theme("--series").split(" ");
  const lines = (offset) =>
    job.tracked.map((node, i) => ({
      label: job.operators[node].name,
      column: FIRST_TRACE + 2 * i + offset,
      colour: colours[i % colours.length],
    }));
  draw("keys-curve", roughly, count, job.history, lines(0));
  draw("size-curve", size, size, job.history, lines(1));
  draw("rate-curve", roughly, count, job.history, [{ label: "Read", column: RATE, colour: theme("--muted") }]);
  fill(byId("legend"), ...lines(0).map(({ label, colour }) => {
    const swatch = element("i", {});
    swatch.style.background = colour;
    return element("li", {}, swatch, label);
  }));
}
