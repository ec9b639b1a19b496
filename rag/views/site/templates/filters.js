(() => {
  const form = document.getElementById("filters");
  const selects = [...form.querySelectorAll("select")];
  const rows = [...document.querySelectorAll(".site-row")];

  function filter() {
    const chosen = selects.filter((select) => select.value);
    for (const row of rows) row.hidden = chosen.some((select) => row.dataset[select.name] !== select.value);
    for (const question of document.querySelectorAll(".site-question")) {
      question.hidden = !question.querySelector(".site-row:not([hidden])");
    }
    const shown = rows.filter((row) => !row.hidden).length;
    document.getElementById("shown").textContent = shown + " of " + rows.length + " rows";
    return new URLSearchParams(chosen.map((select) => [select.name, select.value]));
  }

  function openLinkedRow() {
    const row = rows.find((row) => "#" + row.id === location.hash);
    if (!row) return;
    if (row.hidden) {
      form.reset();
      filter();
    }
    row.open = true;
    row.scrollIntoView();
  }

  const asked = new URLSearchParams(location.search);
  for (const select of selects) select.value = asked.get(select.name) ?? "";
  filter();
  // The address keeps the filters, so a filtered view can be passed on.
  form.addEventListener("change", () => history.replaceState(null, "", "?" + filter()));
  addEventListener("hashchange", openLinkedRow);
  addEventListener("load", openLinkedRow);
})();
