<template>
  <figure class="network-view">
    <p v-if="warning" class="error-message" role="alert">{{ warning }}</p>
    <figcaption>
      <span class="counts"><b>{{ formatCount("nodes") }}</b> agents, <b>{{ formatCount("edges") }}</b> ties</span>
      <select v-if="scene.groupings.length > 1" aria-label="Colour by" :value="grouping_index"
              @change="select_grouping(+$event.target.value)">
        <option v-for="(option, index) in scene.groupings" :key="index" :value="index">colour by {{ option.name }}</option>
      </select>
      <span v-if="grouping.edges" class="colour-scale">
        <template v-if="scene.groupings.length === 1">{{ grouping.name }}:</template> {{ grouping.end_labels[0] }}
        <span role="img" aria-label="to"><b v-for="(bin, index) in bins" :key="index" :style="{ background: bin.colour }"></b></span>
        {{ grouping.end_labels[1] }}
      </span>
      <template v-for="(group, index) in grouping.groups">
        <span v-if="group.name !== undefined" :key="index">
          <svg viewBox="-1.4 -1.4 2.8 2.8"><path :d="getShape(index)" :fill="group.colour" /></svg>{{ group.name }}
        </span>
      </template>
      <span v-if="scene.has_negative_ties"><i></i>positive tie</span>
      <span v-if="scene.has_negative_ties"><i class="negative"></i>negative tie</span>
      <span class="help">Larger: more neighbours</span>
    </figcaption>
    <div class="canvas-container" ref="container">
      <canvas ref="canvas" role="img" aria-label="The network. Plus and minus zoom, and the arrow keys move it."
              tabindex="0" :title="tooltip" :class="{ clickable: tooltip && is_selectable }" @keydown="handleKey"
              @wheel.prevent="handleWheel" @pointerdown="dragDistance = 0" @pointermove="handlePointerMove"
              @click="handleClick"></canvas>
      <p v-if="message" class="message" role="status">{{ message }}</p>
      <p v-else-if="drawing.step === 0 && scene.steps" class="message hint">Press ▶ to watch the network {{ scene.has_history ? "change" : "grow" }}.</p>
      <button v-if="viewport.scale > 1" class="secondary-button" @click="viewport = { scale: 1, x: 0, y: 0 }">Zoom out</button>
      <p v-if="explanation.summary" class="legend">
        <span v-if="explanation.reasons.length"><i class="explained"></i>ties that it made</span>
        <span v-if="explanation.received_count"><i class="received"></i>its other ties</span>
        <span v-if="hasWalk"><i class="walk"></i>its walk</span>
        <span v-if="hasWalk"><i class="walk jump"></i>a jump back to the seed</span>
        <span v-if="hasUndrawnAgents">Some of these agents are not in the sample that is drawn.</span>
      </p>
    </div>
    <p v-if="drawing.sample" class="help sample">{{ drawing.sample }}</p>
    <div v-if="scene.notes.length" class="notes" tabindex="0" role="note" aria-label="Notes on this run">
      <p v-for="note in scene.notes" :key="note">{{ note }}</p>
    </div>
  </figure>
</template>

<script>
module.exports = { ...(() => {
// ipyvue 3 drops code that precedes module.exports, and ipyvue 1 has no `export`: hence this closure.
const TEXT_COLOUR = "#22272e", TIE_COLOUR = "#5c6b7a", NEGATIVE_COLOUR = "#7f1500", WALK_COLOUR = "#b0237f";
const RECEIVED_COLOUR = "#00785a", MARGIN = 22;
const TRANSITION_MS = 300, MAX_ANIMATED_TIES = 3000;
const PAN_OFFSETS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };
const ZOOM_FACTORS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
// Groups differ in shape as well as in colour. Each shape has about the area of the unit circle.
const SHAPES = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0", "M-.9-.9h1.8v1.8h-1.8z", "M0-1.4L1.3 .9h-2.6z",
  "M0-1.3L1.3 0L0 1.3L-1.3 0z", "M0 1.4L1.3-.9h-2.6z",
];
const SHAPE_PATHS = SHAPES.map((shape) => new Path2D(shape));

return {
  data() {
    return { viewport: { scale: 1, x: 0, y: 0 }, tooltip: "", dragDistance: 0 };
  },
  computed: {
    scene() { return JSON.parse(this.scene_json); },
    drawing() { return JSON.parse(this.drawing_json); },
    grouping() { return this.scene.groupings[this.grouping_index] || { groups: [{ colour: "#0072B2" }] }; },
    bins() { return this.grouping.groups.slice(0, this.grouping.edges.length - 1); },
    hasWalk() { return this.explanation.reasons.some((reason) => reason.walk.length); },
    // The explanation with indexes of drawn agents for its keys, and -1 for the others.
    drawnExplanation() {
      const { agent, reasons = [] } = this.explanation, { keys, step } = this.drawing;
      const indexes = new Map(agent === undefined ? [] : keys.map((key, index) => [key, index]));
      const getIndex = (key) => indexes.get(key) ?? -1;
      const convertReason = (reason) => ({
        ...reason, other: getIndex(reason.other), seed: getIndex(reason.seed), walk: reason.walk.map(getIndex),
        isAlive: reason.step <= step && (reason.end_step === null || step < reason.end_step),
      });
      return { agent: getIndex(agent), reasons: reasons.map(convertReason) };
    },
    hasUndrawnAgents() {
      const { agent, reasons } = this.drawnExplanation;
      const isIncomplete = (reason) => reason.isAlive && (reason.other < 0 || reason.walk.includes(-1));
      return this.drawing.keys.length < this.scene.series.nodes[this.drawing.step] && (agent < 0 || reasons.some(isIncomplete));
    },
    drawingInputs() {
      return [this.scene, this.drawing, this.grouping_index, this.explanation, this.highlighted_tie, this.viewport];
    },
  },
  watch: {
    drawingInputs() { this.scheduleDraw(); },
    // Agents glide from where they were last drawn, so that the eye can follow them.
    drawing({ source }) {
      const isAnimated = this.scene.has_removals && source.length <= MAX_ANIMATED_TIES && !matchMedia("(prefers-reduced-motion)").matches;
      this.transition = isAnimated && this.lastDrawn && { ...this.lastDrawn, start: performance.now() };
    },
  },
  mounted() {
    new ResizeObserver(this.scheduleDraw).observe(this.$refs.container);
  },
  methods: {
    formatCount(metric) { return (this.scene.series[metric][this.drawing.step] || 0).toLocaleString("en"); },
    getShapeIndex(group) { return this.grouping.edges ? +(group === this.bins.length) : group % SHAPES.length; },
    getShape(group) { return SHAPES[this.getShapeIndex(group)]; },
    scheduleDraw() {
      this.frameRequest = this.frameRequest || requestAnimationFrame(() => { this.frameRequest = 0; this.drawNetwork(); });
    },
    // Return the agents' x and y at this moment of a transition, and request its next moment.
    interpolatePositions() {
      const { keys, x, y } = this.drawing, { transition } = this;
      const remaining = transition ? Math.max(0, 1 - (performance.now() - transition.start) / TRANSITION_MS) ** 2 : 0;
      if (!remaining) return { keys, x, y };
      const indexes = new Map(transition.keys.map((key, index) => [key, index]));
      const blend = (values, previous) => values.map((value, agent) => value + remaining * (previous[indexes.get(keys[agent])] - value || 0));
      this.scheduleDraw();
      return { keys, x: blend(x, transition.x), y: blend(y, transition.y) };
    },
    // Set each agent's position (xs, ys) and radius, in CSS pixels.
    computeGeometry(width, height) {
      const { x, y } = (this.lastDrawn = this.interpolatePositions());
      const { extent, degrees } = this.drawing, { series } = this.scene, { scale } = this.viewport;
      const fitScale = (size, axis) => (size / 2 - MARGIN) / Math.max(0.3, extent[axis]);
      const xScale = fitScale(width, 0), yScale = fitScale(height, 1), maxScale = 1.5 * Math.min(xScale, yScale);
      this.xs = x.map((value) => width / 2 + this.viewport.x + value * scale * Math.min(xScale, maxScale));
      this.ys = y.map((value) => height / 2 + this.viewport.y - value * scale * Math.min(yScale, maxScale));
      const agentCount = this.scene.drawn_agent_count;
      const baseRadius = Math.min(7, 0.115 * Math.sqrt((width * height * scale) / (agentCount + 60)));
      const maxSlope = Math.min(0.42, 7 / Math.sqrt(Math.max(1, ...series.max_degree)));
      const meanDegree = (2 * Math.max(...series.edges)) / Math.max(...series.nodes) || 0;
      const slope = maxSlope / Math.sqrt(Math.max(1, meanDegree / 6));
      this.radii = degrees.map((degree) => baseRadius * (0.55 + slope * Math.sqrt(degree)));
    },
    drawNetwork() {
      const canvas = this.$refs.canvas;
      if (!canvas) return;
      const { clientWidth: width, clientHeight: height } = canvas;
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      const context = canvas.getContext("2d"), hasExplanation = this.drawnExplanation.agent >= 0 || (this.explanation.summary && this.hasUndrawnAgents);
      this.computeGeometry(width, height);
      context.scale(devicePixelRatio, devicePixelRatio);
      this.drawTies(context, hasExplanation ? 0.35 : 1);
      context.globalAlpha = hasExplanation ? 0.3 : 1;
      const radii = this.radii, agentsByRadius = [...radii.keys()].sort((a, b) => radii[a] - radii[b]);
      this.drawAgents(context, agentsByRadius, "white", 0);
      context.globalAlpha = 1;
      if (hasExplanation) this.drawExplanation(context);
      canvas.dataset.step = this.drawing.step;
    },
    // Lines of one device pixel, stroked separately, are by far the fastest to draw.
    drawTies(context, opacity) {
      const { source, target } = this.drawing, negative = new Set(this.drawing.negative), { xs, ys } = this;
      const alpha = Math.min(0.6, (13 * devicePixelRatio) / (source.length + 1) ** 0.5);
      const isSparse = Math.max(...this.scene.series.edges) < 600;
      for (const isNegative of [false, true]) {
        // Negative ties are much darker, for readers with colour vision deficiency.
        context.lineWidth = isSparse ? (isNegative ? 2 : 1.2) : 1 / devicePixelRatio;
        context.strokeStyle = isNegative ? NEGATIVE_COLOUR : TIE_COLOUR;
        context.globalAlpha = opacity * Math.min(1, isNegative ? 3 * alpha : alpha);
        context.setLineDash(isNegative ? [4, 4] : []);
        for (let tie = 0; tie < source.length; tie++) {
          if (negative.has(tie) !== isNegative) continue;
          context.beginPath();
          context.moveTo(xs[source[tie]], ys[source[tie]]);
          context.lineTo(xs[target[tie]], ys[target[tie]]);
          context.stroke();
        }
      }
      context.setLineDash([]);
    },
    drawAgents(context, agents, outlineColour, minRadius) {
      const { groups } = this.grouping, { xs, ys, radii } = this, pixelRatio = devicePixelRatio;
      const members = this.drawing.members[this.grouping_index] || [];
      const paths = groups.map((_, group) => SHAPE_PATHS[this.getShapeIndex(group)]);
      context.save();
      context.strokeStyle = outlineColour;
      for (const agent of agents) {
        const group = members[agent] || 0, radius = Math.max(minRadius, radii[agent]), size = radius * pixelRatio;
        context.setTransform(size, 0, 0, size, xs[agent] * pixelRatio, ys[agent] * pixelRatio);
        context.fillStyle = groups[group].colour;
        context.lineWidth = (minRadius ? 1.5 : 0.9) / radius;
        context.fill(paths[group]);
        if (radius > 3) context.stroke(paths[group]);
      }
      context.restore();
    },
    // Draw the ties of the explained agent that it did not make, and their other ends.
    drawReceivedTies(context) {
      const { source, target } = this.drawing, negative = new Set(this.drawing.negative), { xs, ys } = this;
      const { agent, reasons } = this.drawnExplanation, chosen = new Set(reasons.filter((r) => r.isAlive).map((r) => r.other));
      const isReceived = (from, to) => from === agent && !chosen.has(to);
      const ties = [...source.keys()].filter((tie) => isReceived(source[tie], target[tie]) || isReceived(target[tie], source[tie]));
      context.save();
      Object.assign(context, { strokeStyle: RECEIVED_COLOUR, lineWidth: 1.2 });
      for (const tie of ties) {
        context.setLineDash(negative.has(tie) ? [4, 4] : []);
        context.stroke(new Path2D(`M${xs[source[tie]]} ${ys[source[tie]]}L${xs[target[tie]]} ${ys[target[tie]]}`));
      }
      context.restore();
      this.drawAgents(context, new Set(ties.flatMap((tie) => [source[tie], target[tie]])), "white", 0);
    },
    drawExplanation(context) {
      if (this.highlighted_tie < 0) this.drawReceivedTies(context);
      const { agent, reasons } = this.drawnExplanation, isDrawn = (index) => index >= 0;
      const labelPrefixes = new Map([[agent, "agent "]]), visited = new Set(), drawnMoves = new Set();
      let current = -1, seed = -1;
      reasons.forEach((reason, tie) => {
        const isVisible = reason.isAlive && (this.highlighted_tie < 0 || this.highlighted_tie === tie);
        reason.walk.forEach((next, move) => {
          const isJump = reason.jumps[move], moveKey = `${current} ${next} ${isJump}`;
          const hasArrow = isDrawn(current) && isDrawn(next) && current !== next && (!isJump || next === seed);
          if (isVisible) {
            if (hasArrow && !drawnMoves.has(moveKey)) this.drawCurve(context, current, next, WALK_COLOUR, 0.18, isJump ? [2, 5] : []);
            visited.add(next);
            drawnMoves.add(moveKey);
          }
          [current, seed] = [next, isJump ? next : seed];
        });
        if (!isVisible) return;
        const [colour, dashes] = reason.negative ? [NEGATIVE_COLOUR, [7, 7]] : [TEXT_COLOUR, []];
        if (isDrawn(agent) && isDrawn(reason.other)) this.drawCurve(context, agent, reason.other, colour, 0, dashes);
        labelPrefixes.set(reason.other, labelPrefixes.get(reason.other) || "").set(reason.seed, "seed ");
      });
      this.drawAgents(context, [...visited].filter(isDrawn), TEXT_COLOUR, 4);
      this.drawAgents(context, [...labelPrefixes.keys()].filter(isDrawn), TEXT_COLOUR, 6.5);
      for (const index of visited) labelPrefixes.set(index, labelPrefixes.get(index) || "");
      this.drawLabels(context, [...labelPrefixes].filter(([index]) => isDrawn(index)));
    },
    // Each label takes the first corner of its agent where it overlaps no other, or is omitted.
    drawLabels(context, labelPrefixes) {
      const fontSize = parseFloat(getComputedStyle(this.$el).fontSize), boxes = [];
      Object.assign(context, { font: `bold ${fontSize}px Roboto, sans-serif`, lineJoin: "round" });
      Object.assign(context, { strokeStyle: "white", fillStyle: TEXT_COLOUR, lineWidth: 4 });
      for (const [agent, prefix] of labelPrefixes) {
        const text = prefix + this.drawing.ids[agent], width = context.measureText(text).width;
        const gap = Math.max(this.radii[agent], 6.5) + 3, x = this.xs[agent], y = this.ys[agent];
        const corners = [y - 4, y + fontSize].flatMap((baseline) => [[x + gap, baseline], [x - gap - width, baseline]]);
        const isFree = ([left, baseline]) => left > 0 && left + width < context.canvas.clientWidth &&
          boxes.every((box) => left > box.right || box.left > left + width || Math.abs(baseline - box.baseline) > fontSize);
        const corner = corners.find(isFree);
        if (!corner) continue;
        boxes.push({ left: corner[0], right: corner[0] + width, baseline: corner[1] });
        context.strokeText(text, ...corner);
        context.fillText(text, ...corner);
      }
    },
    // A walk's moves are curved arrows, so that opposite moves do not overlap. A tie is a straight line.
    drawCurve(context, from, to, colour, curvature, dashes) {
      const [x, y, endX, endY] = [this.xs[from], this.ys[from], this.xs[to], this.ys[to]];
      const [midX, midY] = [(x + endX) / 2, (y + endY) / 2];
      const [offsetX, offsetY] = [curvature * (endY - y), curvature * (x - endX)];
      Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: curvature ? 2 : 3, lineCap: "round" });
      context.save();
      context.setLineDash(dashes);
      context.stroke(new Path2D(`M${x} ${y}Q${midX + offsetX} ${midY + offsetY} ${endX} ${endY}`));
      context.translate(midX + offsetX / 2, midY + offsetY / 2);
      context.rotate(Math.atan2(endY - y, endX - x));
      if (curvature) context.fill(new Path2D("M6 0L-5 5V-5z"));
      context.restore();
    },
    findAgentAt({ offsetX, offsetY }) {
      let nearest = -1, minDistance = 8;
      (this.radii || []).forEach((radius, agent) => {
        const distance = Math.hypot(this.xs[agent] - offsetX, this.ys[agent] - offsetY) - radius;
        if (distance < minDistance) [nearest, minDistance] = [agent, distance];
      });
      return nearest;
    },
    handlePointerMove(event) {
      const { scale, x, y } = this.viewport, agent = this.findAgentAt(event);
      this.tooltip = agent < 0 ? "" : `Agent ${this.drawing.ids[agent]}, of degree ${this.drawing.degrees[agent]}`;
      if (!event.buttons || scale === 1) return;
      this.dragDistance += Math.hypot(event.movementX, event.movementY);
      this.viewport = { scale, x: x + event.movementX, y: y + event.movementY };
    },
    handleClick(event) {
      if (this.is_selectable && this.dragDistance <= 4) this.select_agent(this.drawing.ids[this.findAgentAt(event)] || "");
    },
    handleKey(event) {
      const { scale, x, y } = this.viewport, factor = ZOOM_FACTORS[event.key], offset = scale > 1 && PAN_OFFSETS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(factor || offset)) return;
      event.preventDefault();
      if (factor) this.zoomBy(factor, 0, 0);
      else this.viewport = { scale, x: x + offset[0], y: y + offset[1] };
    },
    handleWheel({ deltaY, offsetX, offsetY, target }) {
      this.zoomBy(Math.exp(-deltaY / 400), offsetX - target.clientWidth / 2, offsetY - target.clientHeight / 2);
    },
    // The pivot, which stays fixed, is in pixels from the centre.
    zoomBy(factor, pivotX, pivotY) {
      const scale = Math.min(12, Math.max(1, this.viewport.scale * factor));
      const scaleOffset = (offset, pivot) => (scale === 1 ? 0 : pivot + ((offset - pivot) * scale) / this.viewport.scale);
      this.viewport = { scale, x: scaleOffset(this.viewport.x, pivotX), y: scaleOffset(this.viewport.y, pivotY) };
    },
  },
};
})() };
</script>
