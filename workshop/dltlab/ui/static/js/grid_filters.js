// What a column's filter offers, and the grid's sort and filters as the server takes them.
const OPERATORS = {
  contains: "Contains",
  "not contains": "Does not contain",
  startswith: "Begins with",
  endswith: "Ends with",
  "=": "Equals",
  "!=": "Does not equal",
  "<": "Less than",
  "<=": "At most",
  ">": "Greater than",
  ">=": "At least",
};
const WITHOUT_VALUE = { "is null": "Is NULL", "is not null": "Is not NULL", empty: "Is empty text" };
const PLACEHOLDERS = {
  text: "Text, in its exact case",
  boolean: "true or false",
  date: "2024-03-31",
  timestamp: "2024-03-31 14:30:00",
};

/** Every value is typed as text, since JavaScript's numbers and dates would lose digits. */
export function filterOf({ kind, operators }) {
  if (!operators.length) return {};
  const filterOptions = [...operators, ...(kind === "text" ? ["empty"] : [])].map((operator) => ({
    // The grid has meanings of its own for some plain names.
    displayKey: `sql ${operator}`,
    displayName: OPERATORS[operator] ?? WITHOUT_VALUE[operator],
    numberOfInputs: operator in OPERATORS ? 1 : 0,
    predicate: () => true, // required, but never called for rows that a server filters
  }));
  const filterPlaceholder = PLACEHOLDERS[kind] ?? "A value";
  return {
    filter: "agTextColumnFilter",
    filterParams: { filterOptions, filterPlaceholder, buttons: ["reset", "apply"], closeOnApply: true },
  };
}

/** rows/results/view.py's GridView. */
export function viewOf(sortModel, filterModel) {
  return {
    sort: sortModel.map(({ colId, sort }) => ({ column: Number(colId), is_descending: sort === "desc" })),
    filters: Object.entries(filterModel).map(([colId, model]) => ({
      column: Number(colId),
      conditions: (model.conditions ?? [model]).map(conditionOf),
      joined_by: model.operator ?? "AND",
    })),
  };
}

function conditionOf({ type, filter }) {
  const operator = type.slice("sql ".length);
  return operator === "empty" ? { operator: "=", value: "" } : { operator, value: filter ?? "" };
}
