<template>
  <section class="comparison" aria-label="Comparison">
    <div class="comparison-header">
      <h2>{{ title }}</h2>
      <button v-if="baseline_name && !is_pinned" key="previous" class="secondary-button" @click="pinPrevious">Pin previous run</button>
      <button ref="pinButton" key="pin" class="secondary-button" @click="pin_baseline(is_pinned ? '' : 'current')">{{ is_pinned ? "Unpin" : "Pin this run" }}</button>
      <button v-if="differences.length" key="repeat" class="secondary-button repeat-button" @click="set_repeating(!repeats.state)">{{ repeatLabel }}</button>
    </div>
    <ul v-if="differences.length" class="differences" tabindex="0" aria-label="Settings that differ">
      <li v-for="row in differences" :key="row.prefix + row.name">
        <span class="help">{{ row.prefix }}</span><b>{{ row.name }}</b>: {{ row.baseline }} in the baseline, <b>{{ row.current }}</b> now.
      </li>
      <li v-if="isSeedOnly" key="note">Only the seed differs, so the runs differ by chance alone.</li>
    </ul>
    <p v-else class="differences">{{ baseline_name ? "No setting differs. Change one to compare." : "Change a setting, and this run stays in the plots." }}</p>
    <p v-if="repeats.state === 'running'" class="repeat-progress">
      <progress aria-label="Repeats" :value="repeats.ended_count" :max="repeats.run_count || 1"></progress>
      {{ repeats.run_count ? `${repeats.ended_count} of ${repeats.run_count} runs` : "Waiting to start…" }}
    </p>
    <p class="screen-reader-only" role="status">{{ repeats.rows ? "The effects are ready." : "" }}</p>
    <div v-if="repeats.state && repeats.state !== 'running'" class="effects" tabindex="0" role="group" aria-label="Effects">
      <p v-if="repeats.error" class="error-message" role="alert">{{ repeats.error }}</p>
      <template v-else>
        <p>{{ repeats.summary }} <b v-if="repeats.notes.length">Read the {{ repeats.notes.length > 1 ? "notes" : "note" }} below the effects.</b></p>
        <div v-for="row in repeats.rows" :key="row.metric" class="effect" :data-metric="row.metric">
          <p><b>{{ row.label }}</b> — {{ row.sentence }}</p>
          <svg v-if="row.effect !== null" role="img" :aria-label="`The effect, ${row.effect_text}, and its interval`"
               :class="{ significant: row.is_significant }">
            <line class="axis" x1="0" x2="100%" y1="50%" y2="50%" />
            <line class="zero" x1="50%" x2="50%" y1="36%" y2="66%" />
            <text x="50%" y="100%" text-anchor="middle">0</text>
            <line v-if="row.low !== null" class="interval" :x1="getOffset(row, row.low)" :x2="getOffset(row, row.high)" y1="50%" y2="50%" />
            <circle :cx="getOffset(row, row.effect)" cy="50%" r="3" />
            <text :x="getOffset(row, row.effect)" y="30%" :text-anchor="row.effect > 0 ? 'end' : row.effect < 0 ? 'start' : 'middle'">{{ row.effect_text }}</text>
          </svg>
        </div>
        <p v-for="note in repeats.notes" :key="note" class="effect-note">{{ note }}</p>
        <p class="help">
          Each plot has its own scale: the dot is the effect, and the bar its 95% interval. “No clear effect” means that chance could
          account for the difference, not that there is none. {{ repeats.correction }} All this describes the model, not the real world.
        </p>
      </template>
      <p v-if="repeats.experiment_yaml" class="help">
        <a :href="experimentUrl" download="comparison.yaml">Download experiment</a>, to run it with <b>tieform experiment comparison.yaml</b>.
      </p>
      <p v-else-if="repeats.rows" class="help">
        There is no experiment file for this pair: an arm cannot set <b>steps</b> or <b>changes</b>, or replace the attributes.
      </p>
    </div>
  </section>
</template>

<script>
module.exports = {
  computed: {
    title() {
      const { baseline_name: name, differences: { length } } = this;
      return name ? `Baseline: the ${name}${length > 3 ? `. ${length} settings differ` : ""}` : "Compare two runs";
    },
    isSeedOnly() { return this.differences.every(({ prefix, name }) => prefix + name === "seed"); },
    repeatLabel() {
      const { state } = this.repeats;
      return !state ? `Repeat ${this.replicate_count} times` : state === "running" ? "Cancel" : "Close the effects";
    },
    experimentUrl() { return `data:application/octet-stream,${encodeURIComponent(this.repeats.experiment_yaml)}`; },
  },
  methods: {
    pinPrevious() {
      this.$refs.pinButton.focus(); // the pressed button is about to be removed
      this.pin_baseline("previous");
    },
    // The axis is symmetric about 0, and reaches the further end of the interval.
    getOffset({ effect, low, high }, value) {
      return `${50 + (48 * value) / (Math.max(...[effect, low, high].map(Math.abs)) || 1)}%`;
    },
  },
};
</script>
