// Drives the page in the frame, and writes what it saw into the <pre>.
addEventListener("load", () => {
  const frame = document.querySelector("iframe");
  const page = frame.contentDocument;
  const rows = [...page.querySelectorAll(".row")];
  const shown = () => rows.filter((row) => row.checkVisibility()).map((row) => row.id);
  const press = (key) => page.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const seen = { planted: page.getElementById("planted") !== null };

  ["j", "ArrowDown", "ArrowDown", "k"].forEach(press);
  seen.focusAfterKeys = page.activeElement.parentElement.id;
  press("/");
  seen.searchFocused = page.activeElement.id === "search";
  page.activeElement.value = "transports.STDIO";
  page.activeElement.dispatchEvent(new Event("input"));
  seen.found = shown();
  press("Escape");
  page.querySelector(".chips [value=partial]").click();
  seen.partial = shown();
  page.querySelector("#prompts summary").click();
  const cited = [...page.querySelectorAll("#prompts .cited")].filter((line) => line.checkVisibility());
  seen.codeAfterOpening = cited.find((line) => line.dataset.n === "13").textContent.split("#")[0].trim();
  press("Escape");
  seen.hiddenAfterEscape = rows.length - shown().length;

  for (const details of page.querySelectorAll("details")) details.open = true;
  seen.overflowAt = [320, 375, 800, 1280].filter((width) => {
    frame.width = width;
    frame.getBoundingClientRect();
    return page.documentElement.scrollWidth > page.documentElement.clientWidth;
  });
  seen.pageIsDark = ["light", "dark"].map((scheme) => {
    page.documentElement.style.colorScheme = scheme;
    return Number(getComputedStyle(page.body).backgroundColor.match(/\d+/)[0]) < 128;
  });
  document.querySelector("pre").textContent = JSON.stringify(seen);
});
