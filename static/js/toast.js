// Short notices, and the reason when a request is refused.
const toasts = document.getElementById("toasts");

function fade(element) {
  setTimeout(() => element.remove(), element.classList.contains("error") ? 15000 : 6000);
  element.addEventListener("click", () => element.remove());
}

export function toast(text, tone = "error") {
  const element = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  toasts.replaceChildren(element);
  fade(element);
}

[...toasts.children].forEach(fade);

const background = ({ elt }) => "topics" in elt.dataset;

document.addEventListener("htmx:responseError", ({ detail }) => {
  const { xhr } = detail;
  // 428 asks for a passkey, and is answered elsewhere.
  if (background(detail) || xhr.status === 428) return;
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(plain ? xhr.responseText : `The server answered ${xhr.status}. Reload the page and try again.`);
});

document.addEventListener("htmx:sendError", ({ detail }) => {
  if (!background(detail)) toast("The server cannot be reached. Nothing was confirmed.");
});
