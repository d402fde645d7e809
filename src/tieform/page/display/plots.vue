<template>
  <aside class="plots">
    <p v-if="baseline" class="plot-key">
      <span><svg viewBox="0 0 22 10"><path d="M2 5H18" /><path class="dots" d="M18 5h.001" /></svg>this run</span>
      <span><svg viewBox="0 0 22 10">
        <path class="baseline-line" d="M3 5H18" /><path class="baseline-ring" d="M18 5h.001" /><path class="baseline-hole" stroke="white" d="M18 5h.001" />
      </svg>{{ baseline_name }}{{ baseline.steps < frame.step ? `, at its last step, ${baseline.steps}` : "" }}</span>
    </p>
    <figure v-for="plot in plots" :key="plot.name" :data-plot="plot.name">
      <figcaption>
        <h2>{{ plot.title }}</h2>
        <span class="plot-values"><output>{{ plot.currentValue }}<span v-for="marker in (plot.markers || []).slice(0, 4)" :key="marker.name" :title="marker.name">
          <span :style="{ color: marker.colour }">{{ marker.symbol }}</span>{{ marker.text }}</span></output>
          <span v-if="baseline && plot.baselineValue" class="baseline-value">vs <span class="screen-reader-only">the {{ baseline_name }}: </span>{{ plot.baselineValue }}</span></span>
      </figcaption>
      <p class="help">{{ plot.help }}</p>
      <svg v-if="plot.lines" role="img" :aria-label="plot.title">
        <g v-for="tick in plot.yTicks" :key="'y' + tick.text">
          <line class="grid" x1="0" x2="100%" :y1="tick.offset" :y2="tick.offset" />
          <text x="-6" :y="tick.offset" dy="0.35em" text-anchor="end">{{ tick.text }}</text>
        </g>
        <text v-for="tick in plot.xTicks" :key="'x' + tick.text" :x="tick.offset" y="100%" dy="1.3em"
              :text-anchor="tick.text.length > 5 && parseFloat(tick.offset) > 95 ? 'end' : 'middle'">{{ tick.text }}</text>
        <line v-for="change in plot.changes" :key="change.offset" :class="change.style" :x1="change.offset" :x2="change.offset" y1="0" y2="100%" />
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <rect v-for="(bar, index) in plot.bars" :key="'bar' + index" v-bind="bar" />
          <path v-for="(line, index) in plot.lines" :key="index" :d="line.path" :stroke="line.colour" :class="line.style" />
        </svg>
        <text v-for="marker in plot.markers" :key="'marker' + marker.name" :x="marker.x" :y="marker.y" dy="0.3em"
              text-anchor="middle" :style="{ fill: marker.colour }">{{ marker.symbol }}</text>
      </svg>
    </figure>
  </aside>
</template>

<script>
module.exports = { ...(() => {
// ipyvue 3 drops code that precedes module.exports, and ipyvue 1 has no `export`: hence this closure.
const ACCENT_COLOUR = "#0072B2", TEXT_COLOUR = "#22272e", MUTED_COLOUR = "#56606b";
const GROUP_SYMBOLS = "●■▲◆▼"; // the same shapes as in the network view
const isDefined = (value) => value !== null && value !== undefined;
// Rounding twice drops the sign of a negative value that rounds to 0.
const formatFixed = (value, digits) => (isDefined(value) ? (+value.toFixed(digits)).toFixed(digits).replace("-", "−") : "–");
const formatPercent = (share) => `${+(100 * share).toPrecision(3)}%`;
const formatMean = (mean) => formatFixed(mean, Math.abs(mean) < 1 ? 3 : 2);
// A half rounds to the even neighbour, so that 46.5% and 53.5% add up to 100%.
const formatShare = (share) => `${Math.abs(((100 * share) % 1) - 0.5) < 1e-9 ? 2 * Math.round(50 * share) : Math.round(100 * share)}%`;
const formatTick = (value) => `${+value.toPrecision(6)}`.replace("-", "−");

// An axis has `scale`, which maps a value to 0..100, `ticks` and `format`.
function createLinearAxis(min, max) {
  const targetSpacing = (max - min || 1) / 3, magnitude = 10 ** Math.floor(Math.log10(targetSpacing));
  const spacing = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= targetSpacing * 0.999);
  const first = Math.floor(min / spacing), last = Math.max(first + 1, Math.ceil(max / spacing - 1e-9));
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * spacing);
  return { scale: (value) => (100 * (value / spacing - first)) / (last - first), ticks, format: formatTick };
}

function createLogAxis(min, max, format) {
  const low = Math.log10(min), high = Math.log10(max), stride = high - low > 4 ? 2 : 1, ticks = [];
  for (let exponent = Math.floor(high); exponent >= low; exponent -= stride) ticks.push(10 ** exponent);
  if (high - low < 2.3) ticks.push(...ticks.map((tick) => 3 * tick).filter((tick) => tick < max));
  return { scale: (value) => (100 * (Math.log10(value) - low)) / (high - low), ticks, format };
}

function buildTicks(xAxis, yAxis) {
  return {
    xTicks: xAxis.ticks.map((tick) => ({ text: xAxis.format(tick), offset: `${xAxis.scale(tick)}%` })),
    yTicks: yAxis.ticks.map((tick) => ({ text: yAxis.format(tick), offset: `${100 - yAxis.scale(tick)}%` })),
  };
}

function buildRings(path, colour = MUTED_COLOUR) {
  return [{ path, colour, style: "baseline-ring" }, { path, colour: "white", style: "baseline-hole" }];
}

// Adds each count to the bin that `bins` gives for it, and divides by the total.
function computeBinShares(counts, binCount, bins) {
  const total = counts.reduce((sum, count) => sum + count, 0) || 1, shares = Array(binCount).fill(0);
  counts.forEach((count, bin) => { shares[bins ? bins[bin] : bin] += count / total; });
  return shares;
}

return {
  computed: {
    scene() { return JSON.parse(this.scene_json); },
    grouping() { return this.scene.groupings[this.grouping_index]; },
    baseline() { return this.baseline_frame ? JSON.parse(this.baseline_json) : null; },
    scenes() { return this.baseline ? [this.scene, this.baseline] : [this.scene]; },
    // The baseline's attribute of the same name and type, if it has one
    baselineGrouping() {
      return this.baseline?.groupings.find(({ name, edges }) => name === this.grouping?.name && !edges === !this.grouping.edges);
    },
    timeAxis() {
      const { labels } = this.scene, steps = Math.max(...this.scenes.map((scene) => scene.steps));
      const middle = labels.length ? 0 : Math.round(steps / 2), format = (step) => labels[step] ?? (step ? `${step}` : "step 0");
      return { scale: (step) => (100 * step) / Math.max(1, steps), ticks: [...new Set([0, middle, steps])], format };
    },
    plots() {
      const { grouping, scenes } = this, structure = [this.plotDegrees(), this.plotClustering(), this.plotAssortativity()];
      const values = !grouping ? [] : grouping.edges ? [this.plotHistogram(), this.plotSpread()] : [this.plotShares()];
      const plots = grouping?.is_changing ? [...values, ...structure] : [...structure, ...values];
      return scenes.some((scene) => scene.has_removals) || !grouping ? [...plots, this.plotSize()] : plots;
    },
  },
  methods: {
    getBaselineValue(series) { return series?.[this.baseline_frame.step]; },
    plotDegrees() {
      const { scene, scenes, baseline, frame } = this;
      const getMaximum = (name) => Math.max(10, ...scenes.flatMap(({ series }) => series[name]));
      const formatDegree = (degree) => (degree > 1 ? degree.toLocaleString("en") : "degree 1");
      const xAxis = createLogAxis(1, 1.2 * getMaximum("max_degree"), formatDegree);
      const yAxis = createLogAxis(1 / getMaximum("nodes"), 1, formatPercent);
      const formatDots = ({ series }, { step, tail_counts: tailCounts }) =>
        tailCounts.map(([degree, count]) => `M${xAxis.scale(degree)} ${100 - yAxis.scale(count / series.nodes[step])}h.001`).join("");
      const rings = baseline ? buildRings(formatDots(baseline, this.baseline_frame)) : [];
      return {
        name: "degrees", title: "Degree distribution", currentValue: `largest ${formatFixed(scene.series.max_degree[frame.step], 0)}`,
        baselineValue: formatFixed(this.getBaselineValue(baseline?.series.max_degree), 0),
        help: "The share with at least so many neighbours.",
        lines: [...rings, { path: formatDots(scene, frame), colour: ACCENT_COLOUR, style: "dots" }], ...buildTicks(xAxis, yAxis),
      };
    },
    plotClustering() {
      return {
        name: "clustering", title: "Clustering", help: "How often two of one's neighbours are tied.",
        ...this.plotMetric(this.scene.series.average_clustering, this.baseline?.series.average_clustering),
      };
    },
    plotAssortativity() {
      const { grouping } = this;
      return {
        name: "assortativity", title: `Assortativity by ${grouping ? grouping.name : "degree"}`,
        help: grouping ? "Above 0, like is tied to like more than by chance." : "Below 0, hubs are tied to small agents.",
        ...(grouping ? this.plotMetric(grouping.assortativity, this.baselineGrouping?.assortativity)
          : this.plotMetric(this.scene.series.degree_assortativity, this.baseline?.series.degree_assortativity)),
      };
    },
    plotSize() {
      const [lines, baselineLines] = this.scenes.map(({ series: { nodes, edges } }) => [
        { series: edges, colour: TEXT_COLOUR }, { series: nodes, colour: TEXT_COLOUR, style: "dashed" },
      ]);
      return {
        name: "size", title: "Size", currentValue: `${this.scene.series.edges[this.frame.step].toLocaleString("en")} ties`,
        baselineValue: this.getBaselineValue(this.baseline?.series.edges)?.toLocaleString("en"),
        help: "The number of ties; dashed, of agents.", ...this.plotTimeSeries(lines, baselineLines),
      };
    },
    plotHistogram() {
      const { name, groups } = this.grouping, common = this.baseline?.common_bins[name];
      const { edges, is_discrete: isDiscrete, end_labels: endLabels } = common ?? this.grouping, binCount = edges.length - 1;
      const shares = computeBinShares(this.frame.histograms[name], binCount, common?.current_bins);
      const baselineShares = common ? computeBinShares(this.baseline_frame.histograms[name], binCount, common.baseline_bins) : [];
      const yAxis = { ...createLinearAxis(0, Math.max(0.25, ...shares, ...baselineShares)), format: formatPercent };
      const width = 100 / binCount, inset = isDiscrete ? width / 2 : 0;
      const bars = shares.map((share, bin) => {
        const height = yAxis.scale(share), group = groups[common ? common.current_bins.indexOf(bin) : bin];
        return { x: (bin + 0.05) * width, width: 0.9 * width, y: 100 - height, height, fill: group?.colour };
      });
      const outline = baselineShares.map((share, bin) => `V${100 - yAxis.scale(share)}H${(bin + 1) * width}`).join("");
      const xAxis = { scale: (end) => (end ? 100 - inset : inset), ticks: binCount > 1 ? [0, 1] : [0], format: (end) => endLabels[end] };
      return {
        name: "histogram", title: `Distribution of ${name}`, currentValue: `mean ${formatMean(this.grouping.mean[this.frame.step])}`,
        baselineValue: formatMean(this.getBaselineValue(this.baselineGrouping?.mean)),
        help: common ? "The share with each value; outline, the baseline." : "The share of agents with each value.",
        lines: common ? [{ path: `M0 100${outline}V100`, colour: TEXT_COLOUR, style: "baseline-outline" }] : [], bars, ...buildTicks(xAxis, yAxis),
      };
    },
    plotSpread() {
      return {
        name: "spread", title: `Spread of ${this.grouping.name}`, help: "The standard deviation: 0 if all have the same value.",
        ...this.plotMetric(this.grouping.sd, this.baselineGrouping?.sd),
      };
    },
    plotShares() {
      const { step } = this.frame, listGroups = (grouping) => grouping?.groups.filter((group) => group.share) ?? [];
      const groups = listGroups(this.grouping), findGroup = (candidates, name) => candidates.find((group) => group.name === name);
      const baselineGroups = listGroups(this.baselineGrouping).map((group) => ({ ...group, colour: findGroup(groups, group.name)?.colour ?? MUTED_COLOUR }));
      const markers = groups.filter(({ share }) => isDefined(share[step])).map(({ name, colour, share }, index) => ({
        name, colour, symbol: GROUP_SYMBOLS[index % GROUP_SYMBOLS.length], text: formatShare(share[step]),
        x: `${this.timeAxis.scale(step)}%`, y: `${100 - 100 * share[step]}%`,
      }));
      const baselineShares = groups.slice(0, 4).map(({ name }) => this.getBaselineValue(findGroup(baselineGroups, name)?.share));
      const baselineValue = baselineShares.map((share) => (isDefined(share) ? formatShare(share) : "–")).join(" ");
      const listLines = ({ colour, share, top_share: topShare }) => [
        { colour, series: share, style: "solid" }, { colour, series: topShare, style: "dashed" },
      ];
      const yAxis = { scale: (share) => 100 * share, ticks: [0, 0.5, 1], format: formatPercent };
      return {
        name: "shares", title: "Group shares", help: "Of all agents; dashed, of the best connected 10%.", markers, baselineValue,
        ...this.plotTimeSeries(groups.flatMap(listLines), baselineGroups.flatMap(listLines), yAxis),
      };
    },
    plotMetric(series, baselineSeries) {
      return {
        currentValue: formatFixed(series[this.frame.step], 3), baselineValue: formatFixed(this.getBaselineValue(baselineSeries), 3),
        ...this.plotTimeSeries([{ series, colour: TEXT_COLOUR }], baselineSeries && [{ series: baselineSeries, colour: TEXT_COLOUR }]),
      };
    },
    // The axes cover the whole of both runs, so they are constant during playback.
    plotTimeSeries(lines, baselineLines = [], yAxis) {
      const values = [...lines, ...baselineLines].flatMap((line) => line.series).filter(isDefined), xAxis = this.timeAxis, { step } = this.frame;
      yAxis = yAxis || createLinearAxis(Math.min(0, ...values), Math.max(0, ...values));
      const formatPoint = (series, index) => `${xAxis.scale(index)} ${100 - yAxis.scale(series[index])}`;
      const formatDot = (series, index) => (isDefined(series[index]) ? `M${formatPoint(series, index)}h.001` : "");
      const formatLine = (series, lastStep) => series.slice(0, lastStep + 1).map((value, index) =>
        isDefined(value) ? (isDefined(series[index - 1]) ? "L" : "M") + formatPoint(series, index) : "").join("");
      // The playback never reaches the rest of a longer baseline, so the last step shows it.
      const baselinePaths = baselineLines.flatMap(({ series, colour, style = "" }) => [
        { path: formatLine(series, step === this.scene.steps ? Infinity : step), colour, style: `baseline-line ${style}` },
        ...(style === "dashed" ? [] : buildRings(formatDot(series, this.baseline_frame.step), style ? colour : MUTED_COLOUR)),
      ]);
      const paths = lines.flatMap(({ series, colour, style }) => [
        { path: formatLine(series, step), colour, style }, { path: style ? "" : formatDot(series, step), colour, style: "dots" },
      ]);
      const changes = [...new Set(this.scenes.flatMap((scene) => scene.changes))].map((changeStep) => ({
        offset: `${xAxis.scale(changeStep)}%`, style: this.scene.changes.includes(changeStep) ? "timed-change" : "timed-change baseline-line",
      }));
      return { lines: [...baselinePaths, ...paths], changes, ...buildTicks(xAxis, yAxis) };
    },
  },
};
})() };
</script>
