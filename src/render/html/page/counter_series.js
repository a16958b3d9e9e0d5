// What the charts over time show. A series has `time`, `mean`, and perhaps `low` and `high`.

/** The busy share of what was traced. Time that was not gives no point, rather than 0. */
function tracedUtilization(run, gpu, range) {
  if (!gpu.span) return null;
  const length = range.end - range.start;
  // A point that holds less than a few steps would only show where in a step it falls.
  const step = run.steps?.median ?? 0;
  const fitting = step > 0 ? Math.floor((gpu.span.end - gpu.span.start) / 40 / step) : 0;
  const steps = step * Math.max(1, Math.min(3, fitting));
  const width = Math.max(length / 150, steps, gpu.binWidth);
  const scale = new TimeScale(range, 0, Math.max(1, length / width));
  const shares = binnedShares(run, gpu, scale);
  const { compute, copy, communication, untraced } = run.part;
  const series = { time: [], mean: [] };
  for (let column = 0; column < scale.width; column++) {
    const parts = shares.at(column);
    const traced = sum(parts) - parts[untraced.position];
    const busy = sum([compute, copy, communication].map((part) => parts[part.position]));
    series.time.push(scale.time(column + 0.5));
    series.mean.push(traced > 0.002 ? busy / traced : NaN);
  }
  return series;
}

function memoryScope(run) {
  const devices = run.gpus.filter((gpu) => gpu.memoryIsDevices).length;
  if (devices === 0) return "the job's";
  return devices === run.gpus.length ? "whole device" : "the job's, or the whole device's";
}

function bytesAxisTop(most) {
  return axisTop(most, 1024 ** Math.floor(Math.log(Math.max(1, most)) / Math.log(1024)));
}

/** `lines(range)` gives a chart's series, each with its label and its position among the GPUs. */
function counterCharts(run) {
  const ofGpus = (seriesOf) => (range) =>
    run.gpus
      .map((gpu) => ({ gpu, label: gpu.label, series: seriesOf(gpu, range) }))
      .filter(({ series }) => series?.mean.some(Number.isFinite));
  const read = (counter) => ofGpus((gpu) => gpu.readings[counter]);
  const ofHosts = () =>
    run.files
      .filter((file) => file.readings.cpu && file.gpus.length > 0)
      .map((file) => ({ gpu: file.gpus[0], label: file.gpus[0].label, series: file.readings.cpu }));
  const share = { format: formatPercent, topOf: () => 1 };
  const amount = (format, topOf = axisTop) => ({ format, topOf });
  const unread = "the file holds no such readings";
  const noGpm = `${unread}; gpuwhy run takes them on Hopper and later`;
  const chart = (title, scope, lines, axis, whyAbsent) => ({
    title, scope, lines, ...axis, whyAbsent,
  });
  const traced = ofGpus((gpu, range) => tracedUtilization(run, gpu, range));
  return [
    chart("Utilization", "traced", traced, share, "no GPU work was traced"),
    chart("Utilization", "NVML", read("nvml"), share, unread),
    chart("SMs active", "", read("sm"), share, noGpm),
    chart("Tensor cores", "", read("tensor"), share, noGpm),
    chart("DRAM bandwidth", "", read("dram"), share, noGpm),
    chart("Memory", memoryScope(run), read("memory"), amount(formatBytes, bytesAxisTop), unread),
    chart("Power", "", read("power"), amount((watts) => `${formatNumber(watts)} W`), unread),
    chart("CPU", "cores busy", ofHosts, amount(formatNumber), unread),
  ];
}

/** Runs of positions to join with a line. A missing or overdue reading ends one. */
function unbrokenRuns({ time, mean }) {
  const spacings = Array.from(time.slice(1), (later, i) => later - time[i]).sort((a, b) => a - b);
  const overdue = 4 * spacings[spacings.length >> 1];
  const runs = [];
  for (let i = 0; i < time.length; i++) {
    if (Number.isNaN(mean[i])) continue;
    const continues = i > 0 && !Number.isNaN(mean[i - 1]) && time[i] - time[i - 1] <= overdue;
    if (continues) runs[runs.length - 1].push(i);
    else runs.push([i]);
  }
  return { runs, reach: overdue / 4 || Infinity };
}
