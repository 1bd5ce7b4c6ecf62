// A 428 carries a passkey prompt. This shows it, and sends the same form again with the answer.
import { toast } from "./toast.js";

const NO_PASSKEY = "A passkey can live on this computer, a phone, a security key or a password manager.";
const EXPLAINED = {
  NotAllowedError: `No passkey answered, so nothing was done. ${NO_PASSKEY}`,
  InvalidStateError: "That device already has a passkey for this user. Use another, or sign in with it.",
  SecurityError: "Passkeys need HTTPS with a host name, or localhost. They do not work at an IP address.",
};

// The request that is being sent again, while htmx builds it.
export let resent = null;
let prompting = null;

const bytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const text = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function ask({ ceremony, ticket, options }, signal) {
  options.challenge = bytes(options.challenge);
  for (const named of [options.user ?? [], options.allowCredentials ?? [], options.excludeCredentials ?? []].flat()) {
    named.id = bytes(named.id);
  }
  const { id, response } = await navigator.credentials[ceremony]({ publicKey: options, signal });
  const parts = ceremony === "get" ? ["authenticatorData", "signature"] : ["attestationObject"];
  const encoded = ["clientDataJSON", ...parts].map((name) => [name, text(response[name])]);
  return JSON.stringify({ ticket, id, response: Object.fromEntries(encoded) });
}

function resend({ elt, path, headers, formData }, answer) {
  // A live update may have replaced the form during the touch. What is sent is still what was signed.
  const twin = () => [...document.querySelectorAll("[hx-post]")].find((one) => one.getAttribute("hx-post") === path);
  const source = elt.isConnected ? elt : twin();
  if (!source) return toast("The page changed while you were asked for a passkey, so nothing was done.", "warning");
  resent = { headers: { ...headers, ...answer }, formData };
  try {
    htmx.ajax("post", path, { source });
  } finally {
    resent = null;
  }
}

// Any other write, such as a denial, replaces the one that is waiting for a touch.
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") prompting?.abort();
});

document.addEventListener("htmx:responseError", async ({ detail: { xhr, requestConfig } }) => {
  if (xhr.status !== 428) return;
  if (!window.PublicKeyCredential) return toast(`This browser offers no passkeys here. ${EXPLAINED.SecurityError}`);
  const prompt = JSON.parse(xhr.responseText);
  const { signal } = (prompting = new AbortController());
  if (prompt.ceremony === "get" && "X-Passkey-create" in requestConfig.headers) {
    toast("Now confirm with a passkey that you already have.", "success");
  }
  try {
    resend(requestConfig, { [`X-Passkey-${prompt.ceremony}`]: await ask(prompt, signal) });
  } catch (error) {
    if (!signal.aborted) toast(EXPLAINED[error.name] ?? `The passkey failed: ${error.message} ${NO_PASSKEY}`, "warning");
  }
});
