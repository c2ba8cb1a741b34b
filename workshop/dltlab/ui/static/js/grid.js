// A grid shows one page at a time. The server sorts, filters and pages the whole result.
import * as ag from "../../lib/aggrid/index.js";
import { element, nonce, one, parsed, speak } from "./dom.js";
import { filterOf, viewOf } from "./grid_filters.js";
import { drawPager } from "./pager.js";
import { Refusal, ask } from "./server.js";
import { views } from "./widgets.js";

ag.ModuleRegistry.registerModules([ag.AllCommunityModule]);

const theme = ag.themeQuartz.withParams({
  accentColor: "var(--link)",
  backgroundColor: "var(--card)",
  foregroundColor: "var(--ink)",
  borderColor: "var(--rule)",
  headerBackgroundColor: "var(--page)",
  browserColorScheme: "inherit",
  fontFamily: "inherit",
  fontSize: ".93rem",
  dataFontSize: ".93rem",
  headerFontSize: ".93rem",
  headerFontWeight: 600,
  headerHeight: "2rem",
  rowHeight: "1.8rem",
  iconSize: "1rem",
  cellHorizontalPadding: ".9rem",
  widgetVerticalSpacing: ".3rem",
  widgetContainerVerticalPadding: ".5rem",
  buttonVerticalPadding: 0,
  wrapperBorder: false,
  wrapperBorderRadius: 0,
});

// A dataset that an update has changed gets a new grid, which goes on where the last one was.
let lastOfDataset = {};

/** `first` is parts/grids.py's Grid. Returns how to dispose of the grid. */
export function drawGrid(target, first) {
  const { label, columns, result, pageRows } = first;
  const shape = JSON.stringify([label, columns]);
  const isDataset = !!target.closest("#dataset");
  const kept = isDataset && lastOfDataset.shape === shape ? lastOfDataset : {};
  const [frame, message] = [element("div"), element("p", { class: "grid-message", role: "status" })];
  target.append(frame, message);
  let [requests, total] = [0, first.total];

  async function pageAt(start, view) {
    const isFirst = !start && !view.sort.length && !view.filters.length;
    return isFirst ? first : ask("rows", { result, view, start });
  }

  async function getRows({ startRow, sortModel, filterModel, successCallback }) {
    const [view, number] = [viewOf(sortModel, filterModel), ++requests];
    const isOther = JSON.stringify(view) !== JSON.stringify(views.get(target) ?? viewOf([], {}));
    views.set(target, view);
    if (isOther) target.dispatchEvent(new Event("viewed", { bubbles: true }));
    target.ariaBusy = "true";
    const page = await pageAt(startRow, view).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return { rows: [], marks: [], total: 0, refusal: error };
    });
    if (grid.isDestroyed()) return;
    successCallback(page.rows.map((cells, n) => ({ cells, marked: page.marks[n] ?? [] })), page.total);
    if (number !== requests) return;
    target.ariaBusy = "false";
    total = page.refusal ? null : page.total;
    showPosition();
    if (isOther) speak(pager?.textContent ?? "");
    if (page.refusal) return showRefusal(page.refusal);
    message.textContent = total ? "" : view.filters.length ? "No row matches the filter" : "No rows";
    const needed = widthsFor(columns, page.rows, target, view.sort).map((newWidth, n) => ({ key: String(n), newWidth }));
    grid.setColumnWidths(needed.filter(({ key, newWidth }) => newWidth > grid.getColumn(key).getActualWidth()));
    if (number === 1 && kept.page) grid.paginationGoToPage(kept.page);
  }

  function showRefusal({ code, html }) {
    message.replaceChildren(parsed(html));
    if (code === "INVALID_FILTER") return;
    const again = element("button", { type: "button", class: "link" }, "Try again");
    again.onclick = () => grid.purgeInfiniteCache();
    message.append(" ", again);
    if (code === "RESULT_GONE") target.dispatchEvent(new Event("outdated", { bubbles: true }));
  }

  function showPosition() {
    const page = grid.paginationGetCurrentPage();
    const isFiltered = grid.isAnyFilterPresent();
    showPage?.({ page, total, isFiltered });
    if (isDataset) lastOfDataset = { shape, page, sort: grid.getState().sort, filter: { filterModel: grid.getFilterModel() } };
  }

  const pager = one("[data-pager]", target.parentElement);
  const showPage = pager && drawPager(pager, first, (page) => grid.paginationGoToPage(page));
  const widths = widthsFor(columns, first.rows, target);
  const grid = ag.createGrid(frame, {
    theme,
    styleNonce: nonce,
    columnDefs: columns.map((heading, n) => ({ ...columnOf(heading, n), width: widths[n] })),
    initialState: { sort: kept.sort, filter: kept.filter },
    rowModelType: "infinite",
    datasource: { getRows },
    cacheBlockSize: pageRows,
    maxBlocksInCache: 4,
    pagination: true,
    paginationPageSize: pageRows,
    paginationPageSizeSelector: false,
    suppressPaginationPanel: true,
    onPaginationChanged: ({ newPage }) => newPage && showPosition(),
    suppressOverlays: ["loading", "noRows", "noMatchingRows"],
    // A filter is taller than a small grid.
    popupParent: target.closest(".pane")?.parentElement,
    suppressColumnVirtualisation: columns.length < 60,
    enableCellTextSelection: true,
    ensureDomOrder: true,
    animateRows: false,
    // Tab leaves the grid, and the arrows move within it.
    tabToNextCell: () => false,
    tabToNextHeader: () => false,
  });
  grid.setGridAriaProperty("label", label);
  return () => grid.destroy();
}

/** Room for each column's longest cell on a page. The grid itself would measure only those in sight. */
function widthsFor(columns, rows, target, sort = []) {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const pen = element("canvas").getContext("2d");
  pen.font = `600 ${0.93 * rem}px ${getComputedStyle(target).fontFamily}`;
  return columns.map(({ name, operators }, n) => {
    const longest = rows.map((row) => row[n] ?? "NULL").reduce((a, b) => (b.length > a.length ? b : a), "");
    const hasSortNumber = sort.length > 1 && sort.some(({ column }) => column === n);
    const heading = pen.measureText(name).width + ((operators.length ? 3 : 0) + (hasSortNumber ? 2.5 : 0)) * rem;
    return Math.ceil(Math.min(Math.max(heading, pen.measureText(longest).width) + 2 * rem, 34 * rem));
  });
}

function columnOf(heading, index) {
  const { name, type, isNumber, isSortable, operators } = heading;
  // Undefined while its page is on the way.
  const text = ({ data }) => data?.cells[index];
  return {
    colId: String(index),
    headerName: name || " ",
    headerClass: "grid-heading",
    headerTooltip: type && (isSortable || !operators.length ? type : `${type}: it cannot be sorted here`),
    cellDataType: false,
    sortable: isSortable,
    ...filterOf(heading),
    valueGetter: text,
    valueFormatter: (cell) => (text(cell) === null ? "NULL" : text(cell)),
    tooltipValueGetter: (cell) => (text(cell)?.length > 50 ? text(cell) : null),
    cellClassRules: {
      "is-number": () => isNumber,
      "is-null": (cell) => text(cell) === null,
      "is-marked": ({ data }) => data?.marked.includes(index),
    },
  };
}
