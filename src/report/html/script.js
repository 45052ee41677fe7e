// @ts-check
// Adds filtering and keys to a page that also works without them.

const rows = /** @type {HTMLDetailsElement[]} */ ([...document.querySelectorAll(".row")]);
const chips = /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(".chips button")]);
const groups = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".group")]);
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const expand = /** @type {HTMLButtonElement} */ (document.getElementById("expand"));
const nothing = /** @type {HTMLElement} */ (document.getElementById("nothing"));

/** @returns {HTMLDetailsElement[]} */
function getVisibleRows() {
  return rows.filter((row) => !row.hidden);
}

/** @param {HTMLDetailsElement} row @returns {string} */
function getSearchText(row) {
  const parts = [...row.querySelectorAll("h4, .reason, .place")];
  return parts.map((part) => part.textContent).join(" ").toLowerCase();
}

/** @returns {void} */
function applyFilters() {
  const statuses = chips.filter((chip) => chip.ariaPressed === "true").map((chip) => chip.value);
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const own = (row.dataset.statuses ?? "").split(" ");
    const picked = statuses.length === 0 || statuses.some((status) => own.includes(status));
    row.hidden = !picked || !words.every((word) => getSearchText(row).includes(word));
  }
  for (const group of groups) group.hidden = !getVisibleRows().some((row) => row.id.startsWith(`${group.id}.`));
  // Without its parent above it, a child needs its whole id.
  for (const row of rows) {
    const name = /** @type {HTMLElement} */ (row.querySelector(".name"));
    const parent = rows.findLast((other) => row.id.startsWith(`${other.id}.`));
    name.dataset.own ??= name.textContent ?? "";
    name.textContent = parent?.hidden ? `${parent.id.split("/").pop()}.${name.dataset.own}` : name.dataset.own;
  }
  nothing.hidden = getVisibleRows().length > 0;
  updateExpandLabel();
}

/** @returns {void} */
function clearFilters() {
  search.value = "";
  for (const chip of chips) chip.ariaPressed = "false";
  applyFilters();
}

/** @returns {void} */
function updateExpandLabel() {
  expand.textContent = getVisibleRows().some((row) => row.open) ? "Collapse all" : "Expand all";
}

/** Opens the row that a fragment names. @param {string} hash @returns {void} */
function revealRow(hash) {
  const row = rows.find((row) => `#${encodeURIComponent(row.id)}` === hash.replaceAll("/", "%2F"));
  if (!row) return;
  if (row.hidden) clearFilters();
  row.open = true;
  row.scrollIntoView();
  row.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event @returns {void} */
function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const focus = document.activeElement;
  const typing = focus === search;
  const current = getVisibleRows().findIndex((row) => row.contains(focus));
  // Elsewhere, the arrows keep scrolling the page or the code.
  const arrows = typing || (current >= 0 && focus?.tagName === "SUMMARY");
  const down = (arrows && event.key === "ArrowDown") || (!typing && event.key === "j");
  const up = (arrows && event.key === "ArrowUp") || (!typing && event.key === "k");
  if (down || up) getVisibleRows()[current + (down ? 1 : -1)]?.querySelector("summary")?.focus();
  else if (event.key === "/" && !typing) search.focus();
  else if (event.key === "Escape") clearFilters();
  else return;
  event.preventDefault();
}

if (rows.length > 0) {
  search.hidden = expand.hidden = false;
  search.addEventListener("input", applyFilters);
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      chip.ariaPressed = String(chip.ariaPressed !== "true");
      applyFilters();
    });
  }
  expand.addEventListener("click", () => {
    const open = !getVisibleRows().some((row) => row.open);
    for (const row of getVisibleRows()) row.open = open;
  });
  for (const row of rows) row.addEventListener("toggle", updateExpandLabel);
  document.addEventListener("keydown", handleKey);
  addEventListener("hashchange", () => revealRow(location.hash));
  // A link to the current fragment changes no hash.
  for (const link of document.querySelectorAll(".rows a")) {
    link.addEventListener("click", () => revealRow(link.getAttribute("href") ?? ""));
  }
  revealRow(location.hash);
}
