// Narrows a long list of checkboxes. What is ticked stays in view.
document.addEventListener("input", ({ target }) => {
  if (!target.dataset.narrows) return;
  const words = target.value.toLowerCase().split(/\s+/);
  for (const label of document.getElementById(target.dataset.narrows).children) {
    const text = label.textContent.toLowerCase();
    label.hidden = !label.control.checked && !words.every((word) => text.includes(word));
  }
});
