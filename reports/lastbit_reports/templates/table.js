// Filters and sorts the table of checks. Both are kept in the address, so that a view has a link.
"use strict";

const form = document.querySelector("form.filters");
if (form) {
  const table = document.getElementById("check-table");
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];
  const columnOf = (name) => headers.findIndex((header) => header.dataset.column === name);
  const valueOf = (cell) => cell.dataset.value ?? cell.textContent.trim();

  const isWanted = (row) => {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    return (
      form.q.value.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
      [...form.querySelectorAll("select")].every(
        ({ name, value }) => !value || valueOf(row.cells[columnOf(name)]) === value,
      )
    );
  };

  const inOrder = () => {
    const column = columnOf(form.sort.value.replace(/^-/, ""));
    const sign = form.sort.value.startsWith("-") ? -1 : 1;
    headers.forEach((header, index) => {
      header.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    if (column < 0) return rows;
    const isNumeric = headers[column].classList.contains("n");
    return [...rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => valueOf(row.cells[column]));
      // Cells with no figure go last either way.
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (isNumeric ? a - b : a.localeCompare(b));
    });
  };

  const show = () => {
    const shown = inOrder().filter(isWanted);
    table.tBodies[0].replaceChildren(...shown);
    form.querySelector("output").value = `${shown.length} of ${rows.length}`;
  };

  const update = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `?${query}#checks`);
    show();
  };

  for (const header of headers) {
    header.querySelector("button").addEventListener("click", () => {
      const name = header.dataset.column;
      form.sort.value = form.sort.value === name ? `-${name}` : name;
      update();
    });
  }
  form.addEventListener("input", update);
  form.addEventListener("change", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  const given = new URLSearchParams(location.search);
  for (const field of form.querySelectorAll("[name]")) field.value = given.get(field.name) ?? "";
  form.hidden = false;
  show();
}
