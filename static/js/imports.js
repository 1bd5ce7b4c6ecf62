// Refuses too large a choice before any of it is sent, and shows the sending.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "files") return;
  const { maxBytes, maxFiles } = target.dataset;
  const bytes = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const over = target.files.length > Number(maxFiles) || bytes > Number(maxBytes);
  target.setCustomValidity(over ? "This is over the limit. Zip the files, or use the import_runs command." : "");
  target.reportValidity();
});

document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
  if (target.id !== "upload" || !detail.total) return;
  const sending = document.getElementById("sending");
  sending.hidden = false;
  sending.control.value = detail.loaded / detail.total;
});

document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (target.id === "upload" && !detail.successful) document.getElementById("sending").hidden = true;
});
