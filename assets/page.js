// The theme switch, and the search box of a saved fleet report.
(() => {
  "use strict";
  const root = document.documentElement;
  const THEME = "edgewatch-theme";

  /** @param {(storage: Storage) => void} use */
  function withStorage(use) {
    try {
      use(localStorage);
    } catch {
      // A file opened from an email or a locked-down browser has none: the choice then lasts for this page.
    }
  }

  withStorage((storage) => {
    root.dataset.theme = storage.getItem(THEME) ?? "";
  });

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("#theme"))) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Choosing the system's own theme goes back to following it.
    const theme = chosen === system ? "" : chosen;
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem(THEME, theme));
  });

  document.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement && target.id === "sift")) return;
    const words = target.value.toLowerCase().split(/\s+/);
    for (const row of document.querySelectorAll(".fleet tbody tr")) {
      const text = [...row.children]
        .map((cell) => cell.textContent)
        .join(" ")
        .toLowerCase();
      row.toggleAttribute("hidden", !words.every((word) => text.includes(word)));
    }
  });
})();
