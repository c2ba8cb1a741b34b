// Draws a Chart of parts/charts.py. Each mark is [x, y, the text of x, the text of y].
import { echarts } from "../../lib/echart/index.js";
import { chartResult } from "./chart_view.js";
import { element } from "./dom.js";

const DAY = 86_400_000;
const LONGEST_LABEL = 24;
const MOST_SYMBOLS = 200;
const TIME_LABELS = {
  year: "{yyyy}",
  month: "{yyyy}-{MM}",
  day: "{yyyy}-{MM}-{dd}",
  hour: "{MM}-{dd} {HH}:{mm}",
  minute: "{HH}:{mm}",
  second: "{HH}:{mm}:{ss}",
  millisecond: "{HH}:{mm}:{ss}.{SSS}",
};

/** Returns how to dispose of the chart. */
export function drawChart(target, data) {
  if (data.result) return chartResult(target);
  const chart = echarts.init(target);
  const draw = () => chart.setOption(optionsOf(target, data));
  const resizing = new ResizeObserver(() => target.clientWidth && chart.resize());
  draw();
  resizing.observe(target);
  document.addEventListener("restyled", draw);
  return () => {
    document.removeEventListener("restyled", draw);
    resizing.disconnect();
    chart.dispose();
  };
}

function optionsOf(target, data) {
  const { label, kind, series, hasLegend } = data;
  // A canvas knows no CSS variables.
  const colour = (name) => {
    target.style.color = `var(--${name})`;
    return getComputedStyle(target).color;
  };
  const { fontFamily, fontSize } = getComputedStyle(target);
  const text = { color: colour("faint"), fontFamily, fontSize: parseFloat(fontSize) * 0.86 };
  const line = { lineStyle: { color: colour("line") } };
  const { formatter, ...xScale } = scaleOf(data);
  const isWhole = series.every(({ marks }) => marks.every(([, y]) => Number.isInteger(y ?? 0)));
  return {
    animation: false,
    // The server gives each time as the table shows it, which the browser's zone must not shift.
    useUTC: true,
    aria: { enabled: true, label: { description: label } },
    color: series.map((_, index) => colour(`series-${index}`)),
    grid: { left: 12, right: 16, top: hasLegend ? 28 : 10, bottom: 4, outerBoundsMode: "same" },
    legend: {
      show: hasLegend,
      type: "scroll",
      top: 0,
      textStyle: text,
      pageTextStyle: text,
      itemWidth: 12,
      itemHeight: 10,
      formatter: (index) => shortened(series[index].name),
    },
    tooltip: {
      trigger: kind === "scatter" ? "item" : "axis",
      // Outside the chart's own element, which is often lower than the tooltip.
      appendTo: target.closest("main"),
      backgroundColor: colour("card"),
      borderColor: colour("line"),
      textStyle: { ...text, color: colour("ink") },
      formatter: (pointed) => tooltipOf([pointed].flat(), series),
    },
    xAxis: {
      ...xScale,
      axisLabel: { ...text, formatter, hideOverlap: true },
      axisLine: { ...line, onZero: false },
      splitLine: { show: false },
    },
    yAxis: {
      type: "value",
      axisLabel: { ...text, formatter: numberText, hideOverlap: true },
      axisLine: { show: false },
      axisTick: { show: false },
      splitLine: line,
      splitNumber: 3,
      minInterval: isWhole ? 1 : 0,
      // A bar's length is its value, so its axis has to begin at zero.
      scale: kind === "scatter",
    },
    // By number, since ECharts would merge two series of one name, and skip an empty one.
    series: series.map(({ marks }, index) => ({
      name: String(index),
      type: kind,
      data: marks.map(([x, y]) => [x, y]),
      // All at once, or a half-drawn chart would pass for the whole.
      progressive: 0,
      barMaxWidth: 40,
      barMinWidth: 1,
      symbolSize: (_, { dataIndex }) => symbolSize(kind, marks, dataIndex),
      showAllSymbol: true,
    })),
  };
}

function scaleOf({ scale, categories, origin }) {
  if (scale === "category") return { type: "category", data: categories, formatter: shortened };
  if (scale === "number") return { type: "value", scale: true, formatter: numberText };
  if (scale !== "integer") return { type: "time", minInterval: scale === "date" ? DAY : 0, formatter: TIME_LABELS };
  // With no commas, since it is often a year or an id.
  const formatter = (value) => (Number.isInteger(value) ? String(BigInt(origin) + BigInt(value)) : "");
  return { type: "value", scale: true, minInterval: 1, formatter };
}

/** On a long line, only a point between two gaps needs a symbol to be seen. */
function symbolSize(kind, marks, index) {
  const isAlone = (marks[index - 1]?.[1] ?? marks[index + 1]?.[1] ?? null) === null;
  if (marks.length <= MOST_SYMBOLS) return 6;
  return kind === "scatter" || isAlone ? 3 : 0;
}

/** Made of elements, so that no value can be taken for markup. */
function tooltipOf(pointed, series) {
  const markOf = ({ seriesIndex, dataIndex }) => series[seriesIndex].marks[dataIndex];
  const marked = pointed.filter(markOf);
  if (!marked.length) return "";
  const lines = marked.flatMap((each) => [series[each.seriesIndex].name, markOf(each)[3]]);
  const heading = element("strong", {}, markOf(marked[0])[2]);
  return element("div", { class: "chart-tip" }, heading, ...lines.map((line) => element("span", {}, line)));
}

function numberText(value) {
  const isExtreme = value !== 0 && (Math.abs(value) >= 1e15 || Math.abs(value) < 1e-6);
  return value.toLocaleString("en-US", { notation: isExtreme ? "scientific" : "standard", maximumSignificantDigits: 16 });
}

function shortened(text) {
  const letters = [...text.replace(/\s/g, " ")];
  return letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
}
