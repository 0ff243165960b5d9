// Sorts and folds an audit's tree of modules. Without it, the page has the whole tree in running order.
"use strict";

const table = document.querySelector("table.tree");
const form = document.querySelector("form.filters");
const headers = [...table.tHead.querySelectorAll("[data-sort]")];

const lineage = [];
const nodes = [...table.tBodies[0].rows].map((row) => {
  const depth = Number(row.dataset.depth);
  const node = { row, parent: lineage[depth - 1], children: [], toggle: row.querySelector("button") };
  node.parent?.children.push(node);
  lineage[depth] = node;
  return node;
});
const modules = nodes.filter((node) => node.toggle);
const has = (node, name) => node.row.classList.contains(name);

let sortedBy = headers.find((header) => header.dataset.sort === "error");
let isReversed = false;

// Rows with the smaller keys come first. In the tree, a container has the largest figure within it.
const keysOf = (node) => {
  if (sortedBy.dataset.sort === "order") return [0, Number(node.row.dataset.order)];
  const value = node.row.cells[sortedBy.cellIndex].dataset.value;
  const within = () => node.children.reduce((least, child) => Math.min(least, keysOf(child)[1]), 1);
  const figure = value ? -Number(value) : form.view.value === "tree" ? within() : 1;
  const rank = has(node, "failed") ? 0 : has(node, "undecided") ? 1 : 2;
  return [sortedBy.dataset.sort === "error" ? rank : 0, figure];
};

const sorted = (some) =>
  some
    .map((node) => ({ node, keys: keysOf(node) }))
    .sort((a, b) => (a.keys[0] - b.keys[0] || a.keys[1] - b.keys[1]) * (isReversed ? -1 : 1))
    .map(({ node }) => node);

const unfolded = (node) =>
  node.toggle?.ariaExpanded === "true" ? [node, ...sorted(node.children).flatMap(unfolded)] : [node];

const show = () => {
  const view = form.view.value;
  const shown = view === "tree" ? unfolded(nodes[0]) : sorted(nodes.filter((node) => has(node, view)));
  const rows = new DocumentFragment();
  for (const node of shown) rows.append(node.row);
  table.tBodies[0].replaceChildren(rows);
  table.dataset.view = view;
  form.expand.hidden = view !== "tree";
  for (const header of headers) {
    const ascends = (header.dataset.sort === "order") !== isReversed;
    header.ariaSort = header !== sortedBy ? null : ascends ? "ascending" : "descending";
  }
};

for (const header of headers) {
  header.querySelector("button").addEventListener("click", () => {
    isReversed = header === sortedBy && !isReversed;
    sortedBy = header;
    show();
  });
}
for (const node of modules) {
  node.toggle.ariaExpanded = String(!node.parent || has(node, "failed"));
  node.toggle.disabled = node.children.length === 0;
  node.toggle.addEventListener("click", () => {
    node.toggle.ariaExpanded = String(node.toggle.ariaExpanded !== "true");
    show();
    node.toggle.focus({ preventScroll: true });
  });
}
// At first the tree is open down to every failure, the worst call and the first undecided one.
for (const wanted of ["is-worst", "undecided"]) {
  const call = nodes.find((node) => has(node, "call") && has(node, wanted));
  for (let node = call?.parent; node; node = node.parent) node.toggle.ariaExpanded = "true";
}
form.expand.addEventListener("click", () => {
  for (const node of modules) node.toggle.ariaExpanded = "true";
  show();
});
form.view.addEventListener("change", show);
form.hidden = false;
show();
