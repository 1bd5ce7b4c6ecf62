// Keeps "3 min ago" and "2 h left" current.
const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
const seen = new WeakMap();

function tick() {
  for (const time of document.querySelectorAll("time[data-clock]")) {
    if (!seen.has(time)) seen.set(time, Date.now());
    const { clock } = time.dataset;
    const passed = (Date.now() - seen.get(time)) / 1000;
    const seconds = Math.max(0, Number(time.dataset.seconds) + (clock === "ago" ? passed : -passed));
    const [size, unit] = UNITS.find(([size]) => seconds >= (size === 1 ? 0 : 2 * size));
    const text = clock === "left" && seconds === 0 ? "expired" : `${Math.floor(seconds / size)} ${unit} ${clock}`;
    if (time.textContent !== text) time.textContent = text;
    time.classList.toggle("danger", clock === "left" && seconds < 120);
  }
}

tick();
setInterval(tick, 1000);
document.addEventListener("htmx:afterSwap", tick);
