// The run page: jumps to events, marks quotes, keeps the draft, and refuses a blind approval.
import { toast } from "./toast.js";

const { at, on, draft } = document.querySelector(".panes").dataset;
const transcript = document.getElementById("transcript");
const note = document.getElementById("note");
const eventAt = (seq) => document.getElementById(`e${seq}`);

function mark(event, quote) {
  for (const old of transcript.querySelectorAll("mark")) old.replaceWith(...old.childNodes);
  const walker = document.createTreeWalker(event, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(".event > header, summary")) nodes.push(walker.currentNode);
  // Highlighting splits a command into many nodes, and a judge may change its spacing.
  const words = quote.trim().split(/\s+/).map((word) => word.replace(/[^\w]/g, "\\$&"));
  const found = new RegExp(words.join("\\s*"), "i").exec(nodes.map((node) => node.data).join(""));
  if (!found) return null;
  let offset = 0;
  for (const node of nodes) {
    const [start, end] = [Math.max(0, found.index - offset), Math.min(node.length, found.index + found[0].length - offset)];
    offset += node.length;
    if (start >= end) continue;
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    range.surroundContents(document.createElement("mark"));
  }
  return event.querySelector("mark");
}

function show(event, quote) {
  for (let fold = event.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  if (quote) event.querySelector("details.long")?.setAttribute("open", "");
  transcript.querySelector(".current")?.classList.remove("current");
  event.classList.add("current");
  const marked = quote ? mark(event, quote) : null;
  const tall = event.offsetHeight > transcript.clientHeight;
  (tall && marked ? marked : event).scrollIntoView({ block: tall && !marked ? "start" : "center" });
  return marked;
}

function onScreen(event) {
  if (!event?.checkVisibility()) return false;
  const [box, pane] = [event.getBoundingClientRect(), transcript.getBoundingClientRect()];
  const seen = Math.min(box.bottom, pane.bottom) - Math.max(box.top, pane.top);
  return seen >= 0.75 * Math.min(box.height, pane.height);
}

document.addEventListener("click", (click) => {
  const link = click.target.closest("[data-jump]");
  if (link) {
    const { jump, quote } = link.dataset;
    const event = eventAt(jump);
    const clipped = event?.querySelector("button[hx-get]");
    // An event that is not loaded, or is clipped short of the quote, is opened by following the link.
    if (event && (show(event, quote) || !quote || !clipped)) click.preventDefault();
    else if (quote) sessionStorage.setItem("quote", quote);
  }
  const resume = click.target.closest("[data-needs]");
  if (resume && !onScreen(eventAt(on))) {
    click.preventDefault();
    if (!eventAt(on)) return location.assign(resume.dataset.needs);
    show(eventAt(on));
    toast("This is the held action. Resume again to release it.", "warning");
  }
});

if (note) {
  note.value = sessionStorage.getItem(draft) ?? "";
  note.addEventListener("input", () => sessionStorage.setItem(draft, note.value));
  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.elt.closest(".answer") && detail.xhr.status < 400) sessionStorage.removeItem(draft);
  });
}

// The #fragment is dropped because the browser would put that event at the very top, hiding what led to it.
function open() {
  const quote = sessionStorage.getItem("quote") ?? new URLSearchParams(location.search).get("mark");
  sessionStorage.removeItem("quote");
  if (eventAt(at)) show(eventAt(at), quote);
  else if (transcript.querySelector("[hx-get*='before=']")) transcript.scrollTop = transcript.scrollHeight;
}
if (location.hash === `#e${at}`) history.replaceState(null, "", location.pathname + location.search);
open();
