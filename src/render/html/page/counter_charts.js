// The charts of utilization, SMs, tensor cores, memory and power over time.

const lineColours = [
  "compute", "input", "copy", "other-rank", "pageable-copy", "communication", "sync", "allocation",
];

/** Too many GPUs to tell apart by colour all get the same. */
function lineColour(run, gpu) {
  return lineColours[run.gpus.length <= lineColours.length ? gpu.position : 0];
}

class CounterChart {
  constructor(run, chart, showInTimeline) {
    Object.assign(this, { run, chart });
    const description = `${chart.title} ${chart.scope} over time`;
    this.surface = new Surface("canvas", description, (...canvas) => this.paint(...canvas));
    this.surface.explainWith(({ x }) => this.linesAt(this.scale.time(x)));
    this.surface.canvas.addEventListener("click", (event) => {
      const { x } = this.surface.pointOf(event);
      showInTimeline({ start: this.scale.time(x - 4), end: this.scale.time(x + 4) });
    });
    const caption = element("figcaption", chart.title, " ", element("span", chart.scope));
    this.figure = element("figure.card.chart", caption, this.surface.canvas);
  }

  show(range) {
    this.range = range;
    this.lines = this.chart.lines(range).map((line) => ({ ...line, ...unbrokenRuns(line.series) }));
    this.surface.refresh();
  }

  paint(context, width, height) {
    const plot = { left: 52, right: width - 4, top: 8, bottom: height - 20 };
    const scale = (this.scale = new TimeScale(this.range, plot.left, plot.right));
    const peakOf = ({ series }) => largest(series.high ?? series.mean);
    const top = this.chart.topOf(largest(this.lines.map(peakOf)));
    this.drawStartUp(context, plot);
    drawValueAxis(context, plot, top, this.chart.format);
    for (const { time, label } of timeTicks(scale, scale.width / 70)) {
      const x = Math.min(scale.x(time), width - context.measureText(label).width / 2);
      drawText(context, label, x, height - 8, { align: "center" });
    }
    context.beginPath();
    context.rect(plot.left, 0, scale.width, height);
    context.clip();
    const y = (value) => plot.bottom - Math.min(1, value / top) * (plot.bottom - plot.top);
    for (const line of this.lines) this.drawLine(context, line, y);
  }

  drawStartUp(context, plot) {
    const steady = this.run.steps?.gpu.steady;
    if (!steady) return;
    const width = this.scale.boundedX(steady.start) - plot.left;
    fillBox(context, "inset", plot.left, plot.top, width, plot.bottom - plot.top);
    if (width > 56) drawText(context, "start-up", plot.left + 5, plot.top + 10);
  }

  drawLine(context, { gpu, series, runs }, y) {
    const points = (positions, valueAt) =>
      positions.map((i) => [this.scale.x(series.time[i]), y(valueAt(i))]);
    const outline = (corners) => {
      context.beginPath();
      for (const corner of corners) context.lineTo(...corner);
    };
    context.fillStyle = context.strokeStyle = colour(lineColour(this.run, gpu));
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    for (const positions of runs) {
      if (series.low) {
        const highs = points(positions, (i) => series.high[i]);
        outline([...highs, ...points(positions, (i) => series.low[i]).reverse()]);
        context.globalAlpha = 0.2;
        context.fill();
      }
      const means = points(positions, (i) => series.mean[i]);
      context.globalAlpha = this.lines.length > lineColours.length ? 0.4 : 1;
      outline(means);
      context.stroke();
      if (means.length === 1) context.fillRect(means[0][0] - 1.25, means[0][1] - 1.25, 2.5, 2.5);
    }
  }

  linesAt(time) {
    if (time < this.range.start || time > this.range.end) return null;
    const { format, title } = this.chart;
    const valueLine = ({ label, series, reach }) => {
      const distance = (i) => Math.abs(series.time[i] - time);
      const later = firstWhere(series.time.length - 1, (i) => series.time[i] >= time);
      const i = later > 0 && distance(later - 1) < distance(later) ? later - 1 : later;
      const name = this.lines.length > 1 ? label : title;
      if (Number.isNaN(series.mean[i]) || distance(i) > reach) return pairLine(name, "n/a");
      const [low, high] = [series.low ?? series.mean, series.high ?? series.mean].map((v) => v[i]);
      const spread = format(low) === format(high) ? "" : ` (${format(low)} to ${format(high)})`;
      return pairLine(name, format(series.mean[i]) + spread);
    };
    const more = this.lines.length - 16;
    return [
      titleLine(formatMoment(time, this.scale.timePerPixel)),
      ...this.lines.slice(0, 16).map(valueLine),
      faintLine(more > 0 ? `and ${formatWhole(more)} more` : ""),
    ];
  }
}

/** One line for each reason why charts are missing. */
function absentCharts(charts) {
  const name = (chart) => chart.title + (chart.title === "Utilization" ? ` (${chart.scope})` : "");
  return [...new Set(charts.map((chart) => chart.whyAbsent))].map((why) => {
    const names = charts.filter((chart) => chart.whyAbsent === why).map(name);
    return element("p.remark", `${names.join(", ")}: n/a, ${why}.`);
  });
}

function setUpCounterCharts(frame, run, showInTimeline) {
  const all = counterCharts(run);
  const present = all.filter((chart) => chart.lines(run).length > 0);
  const charts = present.map((chart) => new CounterChart(run, chart, showInTimeline));
  const tools = element("div.tools");
  const offer = (text, range) => {
    const choose = () => {
      for (const other of tools.children) other.classList.toggle("chosen", other === choice);
      for (const chart of charts) chart.show(range);
    };
    const choice = tools.appendChild(button(text, choose));
    return choose;
  };
  offer("Whole run", run)();
  const steady = run.gpus.map((gpu) => gpu.steady).filter(Boolean);
  if (run.steps) offer("After start-up", hull(steady));
  tools.hidden = !run.steps || charts.length === 0;

  const isColoured = run.gpus.length > 1 && run.gpus.length <= lineColours.length;
  const gpus = isColoured ? run.gpus : [];
  frame.append(
    tools,
    element("div.charts", ...charts.map((chart) => chart.figure)),
    legend(gpus.map((gpu) => ({ id: lineColour(run, gpu), label: gpu.label }))),
    ...absentCharts(all.filter((chart) => !present.includes(chart))),
  );
}
