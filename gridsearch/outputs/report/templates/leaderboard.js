// The leaderboard: all rows stay in arrays, and only one page of them is ever in the document.
(async () => {
  const PAGE = 20;
  const byId = (id) => document.getElementById(id);
  const table = byId("board");
  const bytes = Uint8Array.from(atob(table.dataset.packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { columns, runs, optimistic, recommended } = await new Response(stream).json();
  const named = columns.filter((column) => column.names);
  let order = runs.map((_, row) => row), rows = order, start = 0;

  function add(parent, tag, text = "", className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
  }

  function text({ names, values, digits }, row) {
    if (names) return names[values[row]];
    return values[row] === null ? "–" : (values[row] / 10 ** digits).toFixed(digits);
  }

  function show() {
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of rows.slice(start, start + PAGE)) {
      const picked = recommended.includes(runs[row]);
      const line = add(body, "tr", "", picked ? "recommended" : "");
      const first = add(line, "td");
      add(first, "code", runs[row].slice(0, runs.length > 5000 ? 12 : 8)).title = runs[row];
      if (picked) add(first, "span", "★", "badge good").title = "recommended";
      if (optimistic[row]) add(first, "span", "optimistic", "badge caution").title = "genes chosen on all samples";
      for (const column of columns) {
        add(line, "td", text(column, row), column.names ? "" : "number").title = text(column, row);
      }
    }
    const end = Math.min(start + PAGE, rows.length);
    const [from, to, all] = [start + 1, end, rows.length].map((number) => number.toLocaleString("en"));
    byId("count").textContent = rows.length ? `${from} to ${to} of ${all}` : "No run matches.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = end === rows.length;
  }

  // "C=1" finds that value, and neither C=10 nor C=1.5; any other word may be part of a name.
  function holds(name, word) {
    const plain = name.toLowerCase();
    return plain === word || (/^\w+=./.test(word) ? plain.split(", ").includes(word) : plain.includes(word));
  }

  function filter() {
    const tests = named
      .filter(({ menu }) => menu?.selectedIndex)
      .map(({ menu: { selectedIndex }, values }) => (row) => values[row] === selectedIndex - 1);
    for (const word of byId("words").value.toLowerCase().replace(/\s*=\s*/g, "=").split(/,?\s+/).filter(Boolean)) {
      const found = named.map(({ names }) => names.map((name) => holds(name, word)));
      const isId = word.length >= 6;
      tests.push((row) => named.some(({ values }, place) => found[place][values[row]]) || (isId && runs[row].startsWith(word)));
    }
    rows = order.filter((row) => tests.every((test) => test(row)));
    start = 0;
    show();
  }

  function sort({ names, values }, heading) {
    const before = heading.getAttribute("aria-sort");
    const down = before ? before === "ascending" : !names;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", down ? "descending" : "ascending");
    let keys = values;
    if (names) {
      const sorted = [...names].sort(new Intl.Collator("en", { numeric: true }).compare);
      const places = new Map(sorted.map((name, place) => [name, place]));
      keys = values.map((code) => places.get(names[code]));
    }
    const signed = Float64Array.from(keys, (key) => (key === null ? Number.MAX_VALUE : down ? -key : key));
    order = [...order].sort((a, b) => signed[a] - signed[b] || a - b);
    filter();
  }

  const head = table.tHead.rows[0];
  add(head, "th", "run");
  for (const column of columns) {
    const heading = add(head, "th", "", column.names ? "" : "number");
    add(heading, "button", column.title).onclick = () => sort(column, heading);
    if (column.names?.length > 1 && column.title !== "parameters") {
      column.menu = Object.assign(add(byId("filters"), "select"), { onchange: filter, ariaLabel: column.title });
      for (const name of [`Any ${column.title}`, ...column.names]) add(column.menu, "option", name);
    }
  }
  byId("words").oninput = filter;
  byId("previous").onclick = () => ((start -= PAGE), show());
  byId("next").onclick = () => ((start += PAGE), show());
  filter();
})();
