<template>
  <div class="timeline" :class="{ finished: step === step_count }">
    <input type="range" aria-label="Step shown" min="0" :max="step_count"
           :value="pendingStep === null ? step : pendingStep" @input="scheduleSeek(+$event.target.value)">
    <output>{{ label || `Step ${step} of ${step_count}` }}</output>
    <select aria-label="Speed" :value="speed" @change="select_speed($event.target.value)">
      <option v-for="name in speeds" :key="name" :value="name">{{ name }}</option>
    </select>
  </div>
</template>

<script>
module.exports = {
  data() {
    return { pendingStep: null, seekTimer: null };
  },
  mounted() {
    document.addEventListener("click", this.handleButtonClick, true);
    new MutationObserver(this.restoreFocus).observe(this.$el.closest(".playback-controls"), { childList: true, subtree: true });
  },
  destroyed() {
    document.removeEventListener("click", this.handleButtonClick, true);
  },
  methods: {
    listButtons() { return [...(this.$el.closest(".playback-controls")?.querySelectorAll("button") || [])]; },
    handleButtonClick(event) {
      const button = event.target.closest(".playback-controls button"), label = button?.textContent.trim();
      this.clickedIndex = this.listButtons().indexOf(button);
      if (this.clickedIndex < 0) return; // the data page has controls of its own
      // After Pause, Mesa's controller would still execute its pending step. Seeking cancels it.
      if (label === "❚❚") this.seek_step(this.step);
      // Mesa's Step and ▶ call one method, which at the last step returns to step 0. Only ▶ should.
      if (label === "Step" && this.step === this.step_count) event.stopPropagation();
    },
    // A new controller replaces the buttons, and the one that had the keyboard's focus with them.
    restoreFocus() {
      if (document.activeElement === document.body) this.listButtons()[this.clickedIndex]?.focus({ preventScroll: true });
    },
    // Seeks are throttled while the slider is dragged, so that requests do not queue up.
    scheduleSeek(step) {
      this.pendingStep = step;
      this.seekTimer = this.seekTimer || setTimeout(this.sendSeek, 80);
    },
    sendSeek() {
      this.seekTimer = null;
      this.seek_step(this.pendingStep);
      if (this.pendingStep === this.step) this.pendingStep = null;
    },
  },
  watch: {
    step() {
      if (!this.seekTimer) this.pendingStep = null;
    },
  },
};
</script>
