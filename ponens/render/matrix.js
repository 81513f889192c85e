"use strict";
const search = document.getElementById("search");
const buttons = [...document.querySelectorAll("#filters button")];
const lists = [...document.querySelectorAll(".shown")].map((status) => ({
  status,
  total: status.textContent,
  chunks: [...status.parentElement.querySelectorAll(".chunk")],
}));
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const texts = new Map();
// Unfolded, a longer list runs to thousands of pages, which a browser takes minutes to lay out.
const MOST_PRINTED_IN_FULL = 1000;

function textOf(item) {
  if (!texts.has(item)) {
    const parts = item.querySelectorAll("summary > *, dd, td");
    texts.set(item, Array.from(parts, (part) => part.textContent).join(" ").toLowerCase());
  }
  return texts.get(item);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const pressed = buttons.filter(isPressed);
  // The status line names the filter, so that a printed extract cannot pass for the whole.
  const asked = [pressed.map((button) => button.textContent).join(" or "), words.length && `"${words.join(" ")}"`];
  const named = asked.filter(Boolean).join(", ");
  for (const { status, total, chunks } of lists) {
    let shown = 0;
    for (const chunk of chunks) {
      let here = 0;
      for (const item of chunk.children) {
        const states = item.dataset.states.split(" ");
        const inState = !pressed.length || pressed.some((button) => states.includes(button.value));
        const matches = inState && words.every((word) => textOf(item).includes(word));
        if (item.hidden === matches) item.hidden = !matches;
        here += matches;
      }
      chunk.hidden = !here;
      chunk.style.containIntrinsicBlockSize = `${2.2 * here}rem`;
      shown += here;
    }
    status.parentElement.classList.toggle("long", shown > MOST_PRINTED_IN_FULL);
    status.textContent = named ? `${shown.toLocaleString("en")} of ${total}, filtered by ${named}` : total;
  }
}

function reveal(hash) {
  const item = document.getElementById(hash.slice(1));
  if (!item?.dataset.states) return;
  if (item.hidden) {
    search.value = "";
    for (const button of buttons) button.setAttribute("aria-pressed", "false");
    filter();
  }
  item.open = true;
}

search.addEventListener("input", filter);
for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    filter();
  });
}
addEventListener("click", (event) => reveal(event.target.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("section:not(.long) details:not([open], [hidden])")];
  for (const item of folded) item.open = true;
});
addEventListener("afterprint", () => {
  for (const item of folded) item.open = false;
});

document.getElementById("filters").hidden = false;
filter();
reveal(location.hash);
