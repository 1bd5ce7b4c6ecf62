// Opens a conversation at its first quote, marked, and keeps its row in view.
const { opening } = document.querySelector(".panes").dataset;
if (opening) document.querySelector(`[data-jump="${opening}"]`)?.click();
document.querySelector(".queue-row[aria-current]")?.scrollIntoView({ block: "nearest" });
