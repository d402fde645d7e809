<template>
  <aside class="sidebar">
    <nav role="tablist">
      <button role="tab" :aria-selected="String(tab === 'settings')" @click="tab = 'settings'">Settings</button>
      <button role="tab" :aria-selected="String(tab === 'explanation')" @click="tab = 'explanation'">Why this tie?</button>
    </nav>
    <div v-show="tab === 'settings'" class="scroll">
      <section v-for="section in sections" :key="section.title">
        <h2>{{ section.title }}</h2>
        <div v-for="control in section.controls" :key="control.id" class="control" :data-control="control.id">
          <div class="row">
            <label :for="control.id">{{ control.label }}</label>
            <select v-if="control.type === 'choice'" :id="control.id"
                    :value="getDisplayedValue(control, control.selected_index)" @change="submitEdit(control, $event)">
              <option v-for="(choice, index) in control.choices" :key="index" :value="index">{{ choice }}</option>
            </select>
            <span v-else-if="control.type === 'read_only'" class="read-only">{{ control.value }}</span>
            <input v-if="getSliderRange(control)" type="range" :aria-label="control.label + ', slider'"
                   :min="getSliderRange(control).min" :max="getSliderRange(control).max"
                   :step="getSliderRange(control).step" :value="getDisplayedValue(control, control.value)"
                   @input="storeEdit(control, $event)" @change="submitEdit(control, $event)">
            <input v-if="control.type === 'number'" :id="control.id" type="text"
                   :value="getDisplayedValue(control, control.value)"
                   :placeholder="control.placeholder" :aria-invalid="String(!!control.error)"
                   @input="storeEdit(control, $event)" @change="submitEdit(control, $event)">
          </div>
          <p v-if="control.error" class="error-message" role="alert">{{ control.error }}</p>
          <p v-if="control.help" class="help">{{ control.help }}</p>
        </div>
      </section>
      <button class="secondary-button" @click="resetSettings">Undo all my changes</button>
    </div>
    <div v-show="tab === 'explanation'" class="scroll explanation">
      <form class="row" @submit.prevent="explain_agent(agentInput)">
        <label for="agent">Agent</label>
        <input id="agent" type="text" v-model="agentInput">
        <button class="secondary-button">Explain</button>
        <button v-if="explanation.summary" class="secondary-button" type="button" @click="explain_agent('')">Clear</button>
      </form>
      <p v-if="explanation.error" class="error-message" role="alert">{{ explanation.error }}</p>
      <p v-if="!explanation.summary" class="help">Click an agent in the drawing, or type its number.</p>
      <div v-else>
        <h2>Over the whole run</h2>
        <p class="summary">{{ explanation.summary }}</p>
        <ol>
          <li v-for="(reason, index) in explanation.reasons" :key="index" tabindex="0"
              :class="{ future: reason.step > step }" @mouseenter="highlight_tie(index)"
              @mouseleave="highlight_tie(-1)" @focus="highlight_tie(index)" @blur="highlight_tie(-1)">
            {{ reason.sentence }}
          </li>
        </ol>
        <p v-if="explanation.reasons.length > 1" class="help">Point at a tie to see it alone in the drawing.</p>
        <template v-if="explanation.received_count">
          <h2>Its other ties</h2>
          <p class="help">It did not choose these. Pick an agent to see that agent's reasons.</p>
          <div class="received-ties">
            <button v-for="(tie, index) in explanation.received" :key="index" class="secondary-button"
                    @click="explain_agent(tie.id)">{{ tie.is_outgoing ? "To" : "From" }} {{ tie.id }}, {{ tie.step ? `step ${tie.step}` : "at the start" }}</button>
          </div>
          <p v-if="explanation.received_count > explanation.received.length" class="help">
            These are the first {{ explanation.received.length }} of {{ explanation.received_count.toLocaleString("en") }}.
          </p>
        </template>
      </div>
    </div>
  </aside>
</template>

<script>
module.exports = {
  data() {
    return { tab: "settings", agentInput: "", pendingEdits: {} };
  },
  created() {
    this.sliderMaxima = {};
    this.lastSerial = this.acknowledged_serial;
  },
  mounted() {
    this.revealError();
    // An edit may have been lost with the connection, and must not stay beside a run without it.
    window.addEventListener("tieform-reconnect", () => ([this.pendingEdits, this.lastSerial] = [{}, this.acknowledged_serial]));
  },
  computed: {
    hasErrors() { return this.sections.some(({ controls }) => controls.some((control) => control.error)); },
  },
  watch: {
    explanation({ summary, error, id }) {
      if (summary || error) this.tab = "explanation";
      if (!error) this.agentInput = id || "";
    },
    // A control shows its pending edit until the server has answered that very edit.
    acknowledged_serial(serial) {
      const isAnswered = ([, edit]) => edit.serial <= serial, edits = Object.entries(this.pendingEdits);
      for (const [id, edit] of edits.filter(isAnswered)) {
        if (!edit.isSlider && !this.hasErrors) delete this.sliderMaxima[id];
        this.$nextTick(() => this.revealError(id));
      }
      this.pendingEdits = Object.fromEntries(edits.filter((entry) => !isAnswered(entry)));
      this.sendQueuedEdits();
    },
  },
  methods: {
    getDisplayedValue(control, serverValue) {
      return this.pendingEdits[control.id] ? this.pendingEdits[control.id].value : serverValue;
    },
    storeEdit(control, { target }, isQueued = false) {
      const edit = { value: target.value, isSlider: target.type === "range", isQueued };
      this.pendingEdits = { ...this.pendingEdits, [control.id]: edit };
    },
    // A slider waits for the answer to the last edit, so that many key presses cost few runs.
    submitEdit(control, event) {
      this.storeEdit(control, event, true);
      if (event.target.type !== "range" || this.acknowledged_serial >= this.lastSerial) this.sendQueuedEdits();
    },
    sendQueuedEdits() {
      for (const [id, edit] of Object.entries(this.pendingEdits).filter(([, { isQueued }]) => isQueued)) {
        this.lastSerial = Math.max(this.lastSerial, this.acknowledged_serial) + 1;
        Object.assign(edit, { isQueued: false, serial: this.lastSerial });
        this.change_setting({ id, value: edit.value, serial: edit.serial });
      }
    },
    resetSettings() {
      [this.pendingEdits, this.sliderMaxima] = [{}, {}];
      this.reset_settings(null);
    },
    revealError(id) {
      const scope = id ? `[data-control="${CSS.escape(id)}"]` : ".control";
      this.$el.querySelector(`${scope} .error-message`)?.scrollIntoView({ block: "nearest" });
    },
    // A slider covers the typical part of the valid range, and extends when an accepted value reaches its maximum.
    getSliderRange({ id, type, value, limits: [lowerLimit, upperLimit, isInteger] }) {
      if (type !== "number" || value === "" || id === "seed") return null;
      // A coefficient has no preferred sign, so its slider is symmetric.
      const isSymmetric = lowerLimit !== null && lowerLimit <= -1e6, magnitude = Math.abs(+value || 0);
      const maxima = [3, 10, 30, 100, 300, 1000, 3000, 10000, 30000, 100000];
      const isRefused = this.hasErrors && id in this.sliderMaxima;
      const required = isRefused ? 0 : maxima.find((maximum) => maximum > magnitude) || 100000;
      this.sliderMaxima[id] = Math.max(this.sliderMaxima[id] || (isInteger ? 10 : 3), required);
      const max = Math.min(this.sliderMaxima[id], upperLimit === null ? Infinity : upperLimit);
      const step = isInteger || max > 30 ? 1 : max <= 1 ? 0.01 : max <= 3 ? 0.05 : max <= 10 ? 0.1 : 0.5;
      const min = isSymmetric ? -max : lowerLimit === null || lowerLimit < -1 ? Math.min(0, +value || 0) : lowerLimit;
      return { min: Math.ceil(min / step) * step, max, step };
    },
  },
};
</script>
