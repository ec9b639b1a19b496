(() => {
  const form = document.getElementById("filters");
  const holder = document.getElementById("rows");
  const more = document.getElementById("more");
  const selects = [...form.querySelectorAll("select")];
  // A large study keeps most rows in parts beside the page. They are scripts, since a page opened from disk can't fetch.
  const parts = (window.laterRows ?? []).map((rows, number) => ({ rows, number }));
  const PARTS_AT_ONCE = 3;

  const matches = (row) => selects.every((select) => !select.value || row[select.name] === select.value);
  const waiting = () => parts.filter((part) => !part.place && part.rows.some(matches));

  function filter() {
    const rows = [...holder.querySelectorAll(".site-row")];
    for (const row of rows) row.hidden = !matches(row.dataset);
    for (const question of holder.querySelectorAll(".site-question")) {
      question.hidden = !question.querySelector(".site-row:not([hidden])");
    }
    const shown = rows.filter((row) => !row.hidden).length;
    const later = parts.filter((part) => !part.place).flatMap((part) => part.rows);
    const left = later.filter(matches).length;
    document.getElementById("shown").textContent = shown + left + " of " + (rows.length + later.length) + " rows";
    more.hidden = !left;
    more.textContent = "Show more (" + left + " left)";
    return shown;
  }

  function load(part) {
    part.loading ??= new Promise((done) => {
      const script = Object.assign(document.createElement("script"), { src: "rows/" + part.number + ".js" });
      script.onload = () => {
        part.place = Object.assign(document.createElement("div"), { innerHTML: window.laterParts[part.number] });
        holder.insertBefore(part.place, parts.slice(part.number + 1).find((next) => next.place)?.place ?? null);
        done();
      };
      document.head.append(script);
    });
    return part.loading;
  }

  async function showMore() {
    await Promise.all(waiting().slice(0, PARTS_AT_ONCE).map(load));
    filter();
  }

  async function openLinkedRow() {
    const id = location.hash.slice(1);
    const part = parts.find((part) => part.rows.some((row) => row.id === id));
    if (part) await load(part);
    const row = document.getElementById(id);
    if (!row?.matches(".site-row")) return;
    if (!matches(row.dataset)) form.reset();
    filter();
    row.open = true;
    row.scrollIntoView();
  }

  const asked = new URLSearchParams(location.search);
  for (const select of selects) select.value = asked.get(select.name) ?? "";
  if (!filter()) showMore();
  form.addEventListener("change", () => {
    // The address keeps the filters, so a filtered view can be passed on.
    const chosen = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
    history.replaceState(null, "", "?" + new URLSearchParams(chosen));
    if (!filter()) showMore();
  });
  more.addEventListener("click", showMore);
  addEventListener("hashchange", openLinkedRow);
  addEventListener("load", openLinkedRow);
})();
