// The socket says which topics changed; each element that shows one of them fetches itself again.
const PACE_MS = 250;
const RECHECK_MS = 10000;
const REVOKED = 4403;
const title = document.title;
const resting = new WeakMap();
const shown = new WeakMap();
let pressed = false;

function refresh(element) {
  if (resting.has(element)) return resting.set(element, true);
  resting.set(element, pressed);
  // Replacing a button between its press and its release would swallow the click.
  if (!pressed) htmx.trigger(element, "changed");
  setTimeout(() => {
    const again = resting.get(element);
    resting.delete(element);
    if (again && element.isConnected) refresh(element);
  }, PACE_MS);
}

function changed(topics) {
  for (const element of document.querySelectorAll("[data-topics]")) {
    if (topics.includes("*") || element.dataset.topics.split(" ").some((one) => topics.includes(one))) refresh(element);
  }
}

function connect(delay) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/`);
  socket.onmessage = ({ data }) => {
    delay = 250;
    document.body.dataset.socket = "open";
    changed(JSON.parse(data));
  };
  socket.onclose = ({ code }) => {
    document.body.dataset.socket = "closed";
    if (code === REVOKED) location.reload();
    else setTimeout(connect, delay, Math.min(2 * delay, 5000));
  };
}

function showCount() {
  const count = Number(document.querySelector("[data-paused]").dataset.paused);
  document.title = count ? `(${count}) ${title}` : title;
  Object.assign(document.getElementById("paused-count"), { textContent: count, hidden: !count });
}

// A fragment that says nothing new is left alone, with its selection and its open folds.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.shouldSwap || !("topics" in detail.requestConfig.elt.dataset)) return;
  const content = detail.serverResponse.replace(/ data-(token|seconds)="[^"]*"/g, "");
  if (shown.get(detail.target) === content) detail.shouldSwap = false;
  shown.set(detail.target, content);
});

if (document.getElementById("status")) {
  addEventListener("pointerdown", () => (pressed = true));
  for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(type, () => (pressed = false));
  document.addEventListener("htmx:afterSwap", showCount);
  showCount();
  connect(250);
  // Announcements can be lost, and an agent that stops waiting announces nothing.
  setInterval(changed, RECHECK_MS, ["*"]);
}
